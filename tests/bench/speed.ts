// Times every command and the library, beside a floor and a peer.
// Usage: deno task bench [--peer PATH-OF-agent-skills-eval] [run|schedule|scale|answers|history|commands]...
import { delay } from "@std/async/delay";
import { parseArgs } from "@std/cli/parse-args";
import {
  CLI,
  HISTORY,
  ids,
  outcomeOf,
  plainRecord,
  Project,
  repoPath,
  SKILL,
  SUITE,
} from "../support/project.ts";
import { seeded } from "../support/random.ts";
import { ModelServer } from "../support/server.ts";
import { type Contender, measure, type Measured } from "./measure.ts";
import { printTable } from "./table.ts";

const flags = parseArgs(Deno.args, { string: ["peer", "_"] });
const script = (path: string, ...args: string[]) => [
  Deno.execPath(),
  "run",
  "-A",
  "--quiet",
  repoPath(`tests/bench/${path}`),
  ...args,
];
const cli = (name: string, ...args: string[]): Contender => ({ name, command: [...CLI, ...args] });

let latency = 0;
await using server = new ModelServer(async ({ user }) => {
  server.calls = [];
  if (latency > 0) await delay(latency);
  const isPeerJudge = user.startsWith("You are grading");
  if (isPeerJudge) {
    return JSON.stringify({
      assertion_results: [{ text: "is kind", passed: true, evidence: "it is" }],
    });
  }
});

/** Each task takes one answer and one call to the judge. */
function projectOf(tasks: number): Project {
  const project = new Project(0);
  project.write(
    SKILL,
    `---\nname: demo\ndescription: Answers kindly.\n---\n${"Be kind and exact.\n".repeat(100)}`,
  );
  const evals = ids(tasks).map((id) => ({
    id,
    prompt: `Answer request ${id}.`,
    expected_output: "A kind reply.",
    assertions: ["is kind"],
  }));
  project.write(SUITE, { skill_name: "demo", evals });
  return project;
}

const evalWith = (name: string, ...args: string[]) =>
  cli(name, "eval", "demo", ...server.flags(), ...args);
const callsFloor = (tasks: number, concurrency: number) => ({
  name: "floor: the same calls from a bare script",
  command: script("floors/calls.ts", server.url, `${tasks}`, `${concurrency}`),
});

/** The first row is what the others are measured against. */
function report(title: string, rows: Measured[]): void {
  console.log(`${title}\n`);
  printTable(
    ["What", "Median", "Ratio", "Peak memory"],
    rows.map(({ name, ms, mib }) => [
      name,
      `${ms.toFixed(0)} ms`,
      (ms / rows[0].ms).toFixed(2),
      mib ? `${mib.toFixed(0)} MiB` : "",
    ]),
  );
}

function findPeer(): string | undefined {
  const places = flags.peer
    ? [String(flags.peer)]
    : Deno.env.get("PATH")!.split(":").map((dir) => `${dir}/agent-skills-eval`);
  for (const place of places) {
    try {
      return Deno.realPathSync(place);
    } catch (error) {
      if (flags.peer) throw error;
    }
  }
}

const BENCHMARKS: Record<string, () => Promise<void>> = {
  async run() {
    using project = projectOf(20);
    await project.commit();
    Object.assign(project.env, { PATH: Deno.env.get("PATH"), OPENAI_API_KEY: "stand-in-key" });
    const peer = findPeer();
    const peerArgs =
      `skills --base-url ${server.url}/v1 --target m --judge m --concurrency 4 --workspace out --no-report --log-format silent`;
    const deno = (...args: string[]) => [Deno.execPath(), ...args];
    const bundle = deno(
      "bundle",
      "--config",
      repoPath("deno.json"),
      "-o",
      "app.js",
      repoPath("main.ts"),
    );
    (await outcomeOf(project.spawn(bundle))).exits(0);
    const bundled = {
      name: "the same, after `deno bundle`",
      command: deno("run", "-A", "app.js", "eval", "demo", ...server.flags()),
    };
    const contenders = [evalWith("`skilltrack eval`"), bundled, callsFloor(20, 4)];
    if (peer) {
      contenders.push({ name: "agent-skills-eval", command: [peer, ...peerArgs.split(" ")] });
    }
    report("20 tasks, 4 at a time, on an instant model", await measure(project, contenders, 31));
  },

  async schedule() {
    using project = projectOf(200);
    latency = 100;
    const rows = await measure(project, [
      evalWith("`skilltrack eval`", "--concurrency", "16"),
      callsFloor(200, 16),
    ], 3);
    latency = 0;
    report("200 tasks, 16 at a time, at 100 ms a call", [{
      name: "ideal: 400 calls over 16 slots",
      ms: 2500,
    }, ...rows]);
  },

  async scale() {
    const rows = [];
    for (const tasks of [1000, 10_000]) {
      using project = projectOf(tasks);
      rows.push(
        ...await measure(project, [{
          ...evalWith(`${tasks} tasks`),
          prepare: () => project.seed(),
        }], 3),
      );
    }
    report("Large suites, on an instant model", rows);
  },

  async answers() {
    const rows = [];
    for (const tasks of [12, 120]) {
      using project = new Project(tasks);
      project.write("answer", "A long answer, line after line.\n".repeat(5e6 / 32));
      const prepare = () => project.files(".agenthood").forEach((path) => project.remove(path));
      const run = cli(`${tasks} answers`, "eval", "demo", "--command", "cat answer", "--json");
      rows.push(...await measure(project, [{ ...run, prepare }], 3));
    }
    report("Answers of 5 MB each, with `--json`", rows);
  },

  async history() {
    for (const kind of ["eight-field lines", "full lines for 20 tasks"]) {
      using project = projectOf(20);
      const own = (await project.eval(...server.flags(), "--json")).exits(0).json.record;
      const random = seeded(1);
      const hex = (length: number) =>
        Array.from({ length }, () => Math.floor(random() * 16).toString(16))
          .join("");
      const lines = Array.from({ length: 100_000 }, (_, i) => {
        const outcomes = ids(20).map(() => Number(random() < 0.8));
        const passRate = outcomes.filter(Boolean).length / 20;
        const plain = plainRecord(passRate, {
          suiteName: "evals",
          timestamp: new Date(1.7e12 + i * 1e5).toISOString(),
          aggregate: { assertions: passRate },
        });
        if (kind.startsWith("eight")) return JSON.stringify(plain);
        const tasks = outcomes.map((passes, t) => ({ ...own.tasks[t], passes, checks: [passes] }));
        return JSON.stringify({
          ...own,
          ...plain,
          runId: hex(12),
          skillHash: hex(16),
          commit: hex(40),
          tasks,
        });
      });
      project.write(HISTORY, `${lines.join("\n")}\n`);
      report(
        `100,000 runs of history, as ${kind}`,
        await measure(project, [
          {
            name: "floor: read the file and parse each line",
            command: script("floors/read.ts", HISTORY),
          },
          evalWith("`eval --convergence`", "--convergence"),
          cli("`status`", "status"),
          cli("`eval --history --limit 20`", "eval", "demo", "--history", "--limit", "20"),
          { name: "library: load and detect", command: script("library.ts") },
          { name: "library: append", command: script("library.ts", "append") },
        ], 7),
      );
    }
  },

  async commands() {
    using project = projectOf(20);
    project.write("empty.ts", "");
    for (const version of ids(10)) {
      project.write(SKILL, project.read(SKILL) + version);
      (await project.eval(...server.flags(), "--junit", "junit.xml")).exits(0);
    }
    const history = project.read(HISTORY);
    const contenders = [
      { name: "floor: an empty script", command: [Deno.execPath(), "run", "empty.ts"] },
      cli("`--version`", "--version"),
      cli("`eval --dry-run`", "eval", "demo", "--dry-run"),
      cli("`eval --history`", "eval", "demo", "--history"),
      cli("`status`", "status"),
      ...["show", "diff", "accept", "init"].map((name) => cli(`\`${name}\``, name, "demo")),
      cli("`record`, JUnit", "record", "demo", "junit.xml"),
      { name: "library: load and detect", command: script("library.ts") },
      // Under another name, so that it leaves the answers that `show` reads.
      {
        ...cli("`clear`", "clear", "spare", "--yes"),
        prepare: () => project.write(HISTORY.replace("demo", "spare"), history),
      },
    ];
    const fresh = contenders.map((contender) => ({
      prepare: () => project.write(HISTORY, history),
      ...contender,
    }));
    report("The other commands, on 20 tasks and 10 runs", await measure(project, fresh, 15));
  },
};

for (const name of flags._.length > 0 ? flags._ : Object.keys(BENCHMARKS)) {
  await BENCHMARKS[name]();
}
