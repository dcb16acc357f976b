// The choices made for Windows, on whichever system runs the tests.
import { assert, assertEquals, assertNotEquals } from "@std/assert";
import { withCopyOf } from "../../../src/skills/fromGit.ts";
import { readSkill } from "../../../src/skills/read.ts";
import { runProcess, withChanges } from "../../../src/support/process.ts";
import { inShell } from "../../../src/support/shell.ts";
import { Project } from "../../support/project.ts";
import { unixTest } from "../../support/systems.ts";

const onWindows = (command: string) =>
  runProcess(inShell(command, "windows"), {
    stdin: "input",
    env: { SKILLTRACK_SKILL: String.raw`C:\A B\SKILL.md` },
    signal: new AbortController().signal,
  });

Deno.test("a command on Windows is sh, with its text, input and exit code intact", async () => {
  const command = String.raw`printf '%s|' "$SKILLTRACK_SKILL" 'a\\b "c" ^&' "$(cat)"
    env | grep -c ^SKILLTRACK_SCRIPT=; exit 7 # the end`;
  assertEquals(await onWindows(command), {
    code: 7,
    stdout: String.raw`C:\A B\SKILL.md|a\\b "c" ^&|input|0` + "\n",
    stderr: "",
  });
  assertEquals((await onWindows("no-such-program")).code, 127);
});

Deno.test("a command with one of our variables in cmd.exe's form runs there", () => {
  const command = 'type "%SKILLTRACK_SKILL%"';
  assertEquals(inShell(command, "windows"), {
    file: "cmd.exe",
    args: ["/d", "/s", "/c", `"${command}"`],
    rawArguments: true,
  });
  assertEquals(inShell("date +%Y%m%d", "windows").file, "sh");
  assertEquals(inShell(command, "darwin").file, "/bin/sh");
});

Deno.test("a variable is replaced or removed in any case on Windows, and only there", () => {
  const inherited = { Path: "old", Api_Key: "secret" };
  const changes = { PATH: "new", API_KEY: undefined };
  assertEquals(withChanges(inherited, changes, "windows"), { PATH: "new" });
  assertEquals(withChanges(inherited, changes, "linux"), { ...inherited, PATH: "new" });
});

unixTest("a skill has the same versionHash on a disk without modes", async () => {
  using project = new Project();
  const scripts = ["skills/demo/scripts/é run.sh", "shared/lib.sh"];
  const setModes = (mode: number) => {
    for (const path of scripts) Deno.chmodSync(project.path(path), mode);
  };
  const dir = project.path("skills/demo");
  const hashOn = async (os: "linux" | "windows") =>
    (await readSkill(dir, project.dir, undefined, undefined, os)).versionHash;
  project.skill([], "Run ../../shared/lib.sh.");
  for (const path of scripts) project.write(path, "echo\n");
  const plain = await hashOn("linux");
  setModes(0o755);
  const executable = await hashOn("linux");
  assertNotEquals(executable, plain);
  assertEquals(await hashOn("windows"), plain);

  await project.commit();
  setModes(0o644);
  for (const path of scripts) project.write(path, "echo\r\n");
  assertEquals(await hashOn("windows"), executable);

  await project.git("update-index", "--chmod=-x", ...scripts);
  assertEquals(await hashOn("windows"), plain);
  const committed = await withCopyOf(project.dir, "main", "main", async ({ pathOf, checkOut }) => {
    await checkOut([pathOf(dir)]);
    return readSkill(pathOf(dir), pathOf(project.dir), undefined, checkOut, "windows");
  });
  assertEquals(committed.versionHash, executable);
});

Deno.test("a grandchild that holds the pipes ends with the call", async () => {
  using project = new Project();
  const lock = project.path("lock");
  project.write(
    "holds.js",
    `Deno.openSync("lock", { write: true, create: true }).lockSync(true);
    Deno.writeTextFileSync("ready", "");
    setTimeout(() => Deno.writeTextFileSync("survived", ""), 60_000);`,
  );
  const command = '"$DENO" run -A holds.js & until test -e ready; do sleep 0.05; done; echo done';
  const { stdout } = await runProcess(inShell(command), {
    stdin: "",
    cwd: project.dir,
    env: { DENO: Deno.execPath() },
    signal: new AbortController().signal,
  });
  assertEquals(stdout, "done\n");
  using file = Deno.openSync(lock, { write: true });
  await file.lock(true);
  assert(!project.files().includes("survived"));
});
