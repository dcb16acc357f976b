import { assert, assertEquals, assertRejects, assertStrictEquals } from "@std/assert";
import { type ProcessOptions, runProcess } from "../../src/support/process.ts";
import { inShell } from "../../src/support/shell.ts";
import {
  CLI,
  ECHO_SKILL,
  outcomeOf,
  Project,
  repoPath,
  repoUrl,
  until,
} from "../support/project.ts";
import { unixTest } from "../support/systems.ts";

/** Starts a process in a session of its own, and waits until it has noted its pid. */
const detach = (before = "") =>
  `${before} perl -MPOSIX -e 'setsid; open F, ">>pids"; print F "$$\\n"; close F; ` +
  `open F, ">ready"; exec "sleep", 600' & until rm ready 2>/dev/null; do sleep 0.01; done`;
/** Only its environment ties it to the command. */
const ORPHAN = `(${detach()})`;
/** Only its parent does. */
const UNMARKED = detach("env -i");
/** Only its session does. */
const UNMARKED_ORPHAN = "(env -i sleep 600 & echo $! >> pids)";
const HANGS = `${ORPHAN}; ${UNMARKED}; ${UNMARKED_ORPHAN}; echo $$ >> pids; touch hanging; wait`;

function isRunning(pid: string | number) {
  const { stdout } = new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`] }).outputSync();
  return /^[^Z]/.test(new TextDecoder().decode(stdout).trim());
}

async function allEnded(project: Project, count: number) {
  const pids = project.read("pids").trim().split("\n");
  assertEquals(pids.length, count);
  await until(() => !pids.some(isRunning));
}

async function hanging(project: Project, command = HANGS) {
  const child = project.spawn([...CLI, "eval", "demo", "--command", command]);
  await until(() => project.files().includes("hanging"));
  return child;
}

function withOwnTmp(project: Project) {
  project.env.TMPDIR = project.path("tmp");
  Deno.mkdirSync(project.env.TMPDIR);
  return () => [...Deno.readDirSync(project.env.TMPDIR)].map(({ name }) => name).sort();
}

const run = (command: string, options: Partial<ProcessOptions> = {}) =>
  runProcess(inShell(command), { stdin: "", signal: new AbortController().signal, ...options });

unixTest("an answer ends the processes that left the command's session", async () => {
  using project = new Project(1);
  for (const lingers of [ORPHAN, UNMARKED_ORPHAN]) {
    (await project.eval("--command", `${lingers}; echo [t0]`)).exits(0);
  }
  await allEnded(project, 2);
});

unixTest("a timeout ends every descendant, even if SIGTERM is ignored", async () => {
  using project = new Project(1);
  (await project.eval("--command", `trap "" TERM; ${HANGS}`, "--timeout", "2"))
    .exits(3).says("timed out");
  await allEnded(project, 4);
});

unixTest("an interrupted command may clean up, and its orphans still end", async () => {
  using project = new Project(1);
  const child = await hanging(project, `trap "echo bye; touch saved; exit" TERM; ${HANGS}`);
  child.kill("SIGINT");
  (await outcomeOf(child)).exits(130);
  assert(project.files().includes("saved"));
  await allEnded(project, 4);
});

unixTest("kill -9 ends a run's commands, and the next run sweeps only its folder", async () => {
  using killed = new Project(1);
  using alive = new Project(1);
  const listTmp = withOwnTmp(killed);
  alive.env.TMPDIR = killed.env.TMPDIR;
  killed.write("tmp/skilltrack-test-1/file", "");
  killed.write("tmp/skilltrack-1234abcd/file", "");
  const foreign = listTmp();
  const other = await hanging(alive);
  const inUse = listTmp();

  const child = await hanging(killed);
  child.kill("SIGKILL");
  await outcomeOf(child);
  await allEnded(killed, 4);
  assert(listTmp().length > inUse.length);
  (await killed.eval(...ECHO_SKILL)).exits(0);
  assertEquals(listTmp(), inUse);
  assert(alive.read("pids").trim().split("\n").every(isRunning));

  other.kill("SIGTERM");
  await outcomeOf(other);
  assertEquals(listTmp(), foreign);
});

unixTest("a kept folder survives, even if its run is then killed", async () => {
  using project = new Project(1);
  const listTmp = withOwnTmp(project);
  const keeps = async (then: string) => {
    const script = `import { withTempDir } from "${repoUrl("src/support/tempDir.ts")}";
      await withTempDir((dir, keep) => { keep(); console.log(dir); ${then} });`;
    const args = ["eval", "--config", repoPath("deno.json"), script];
    return (await outcomeOf(project.spawn([Deno.execPath(), ...args]))).stdout.trim();
  };
  const first = await keeps("");
  assertEquals(listTmp().map((name) => project.path(`tmp/${name}`)), [first]);
  const second = await keeps('Deno.kill(Deno.pid, "SIGKILL")');
  (await project.eval(...ECHO_SKILL)).exits(0);
  assert([first, second].every((dir) => Deno.statSync(dir).isDirectory));
});

unixTest("read-only folders are removed, and what a symlink leads to is untouched", async () => {
  using project = new Project(1);
  const listTmp = withOwnTmp(project);
  Deno.mkdirSync(project.path("outside"), { mode: 0o500 });
  (await project.eval(
    "--command",
    `cd "$SKILLTRACK_WORKSPACE"; mkdir -p a/b; touch a/b/c; ln -s "${
      project.path("outside")
    }" a; ` +
      "chmod 500 a/b a; echo [t0]",
  )).exits(0);
  assertEquals([listTmp(), Deno.statSync(project.path("outside")).mode! & 0o777], [[], 0o500]);
});

unixTest(
  "a process that cannot be traced does not hang the call by holding its pipes",
  async () => {
    using project = new Project(1);
    try {
      (await project.eval("--command", `(${UNMARKED}); echo [t0]`)).exits(0);
    } finally {
      Deno.kill(Number(project.read("pids")), "SIGKILL");
    }
  },
);

const SANITIZED = { sanitizeOps: true, sanitizeResources: true };

Deno.test("output arrives by the line, and only the end of stderr is kept", SANITIZED, async () => {
  const lines: string[] = [];
  let logged = 0;
  const { code, stdout, stderr } = await run(
    "printf 'a\\r\\n\\n\\303'; sleep 0.05; printf '\\251\\n'; head -c 9000000 /dev/zero; " +
      "head -c 9000000 /dev/zero >&2; printf '\\nend' >&2",
    { onStdoutLine: (line) => lines.push(line), onStderrLine: () => logged++ },
  );
  assertEquals([lines.pop()?.length, lines], [9_000_000, ["a", "", "é"]]);
  assertEquals([code, stdout, stderr.length, stderr.slice(-3), logged], [0, "", 65536, "end", 2]);
  await assertRejects(() => run("cat /dev/zero", { onStdoutLine() {} }), Error, "32 MiB");
});

Deno.test("a callback's error ends its own call and no other", SANITIZED, async () => {
  using project = new Project();
  const cwd = project.dir;
  const other = run("until test -f done; do sleep 0.01; done", { cwd });
  const error = new Error("enough");
  const onStdoutLine = () => {
    throw error;
  };
  const failing = run(`${ORPHAN}; echo line; sleep 600`, { cwd, onStdoutLine });
  assertStrictEquals(await assertRejects(() => failing), error);
  await allEnded(project, 1);
  project.write("done", "");
  assertEquals((await other).code, 0);
});

Deno.test("a program that cannot start leaves no watcher behind", SANITIZED, async () => {
  const options = { stdin: "", signal: new AbortController().signal };
  await assertRejects(
    () => runProcess({ file: "/no/such/program", args: [] }, options),
    Deno.errors.NotFound,
  );
});
