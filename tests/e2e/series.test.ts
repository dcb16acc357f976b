import { assert, assertEquals, assertMatch } from "@std/assert";
import { widthOf } from "../../src/reports/text/layout.ts";
import { ECHO_SKILL, HISTORY, ids, plainRecord, Project, task } from "../support/project.ts";

/** Runs a second apart, each with its own id. */
const runsOf = (runs: [rate: number, more?: object][]) =>
  runs.map(([rate, more], i) =>
    plainRecord(rate, {
      timestamp: new Date(Date.UTC(2026, 0, 1, 0, 0, 2 * i)).toISOString(),
      runId: `run${i}`,
      ...more,
    })
  );

const statuses = async (project: Project) =>
  (await project.run("status", "--json")).exits(0).json.statuses;

const unwrapped = (text: string) => text.replace(/\s+/g, " ");

Deno.test("status and --history keep agents apart, in 80 columns", async () => {
  using project = new Project();
  const strong = { agent: "cli:claude/a-model-with-a-very-long-name-20260101+shell" };
  const weak = { agent: "cli:claude/a-model-with-a-very-long-name-20260101" };
  project.seed(...runsOf([[0.4], [0.9, strong], [0.5, weak], [1, strong], [0.6, weak]]));
  project.env.COLUMNS = "80";

  const { runs, suites } = (await project.eval("--history", "--convergence", "--json")).json;
  assertEquals(
    runs.map((run: { change?: number; best: boolean }) => [run.change?.toFixed(1), run.best]),
    [[undefined, false], ["0.5", false], ["0.1", false], ["0.1", true], ["0.1", true]],
  );
  assertEquals([suites[0].convergence.runsObserved, suites[0].trend.rates], [5, [0.4, 0.5, 0.6]]);

  const history = await project.eval("--history", "--convergence");
  assertMatch(history.stdout, /^4 .* main +B +100\.0% +\+10\.0 +best$/m);
  history.says(`Agent B  ${strong.agent}\n`, `Trend: with ${weak.agent}:`);
  const status = (await project.run("status")).says(`Agent A  ${weak.agent}\n`);
  assertMatch(status.stdout, /main +A +3 +60\.0% +60\.0% +pass.*\n.*B +3 +100\.0% +100\.0% +pass/);
  for (const line of (history.stdout + status.stdout).split("\n")) {
    assert(widthOf(line) <= 80, line);
  }
});

Deno.test("a regression shows in status until a whole run or an accept ends it", async () => {
  using project = new Project();
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(2));
  (await project.eval(...ECHO_SKILL)).exits(1);
  (await project.eval(...ECHO_SKILL, "--only", "t0")).exits(0);
  assertMatch((await project.run("status")).stdout, /3 +50\.0% +100\.0% +regression/);
  (await project.run("accept", "demo")).exits(0).says("iteration 2");
  assertMatch((await project.run("status")).stdout, /3 +50\.0% +50\.0% +accepted/);
});

Deno.test("accept takes only a run of the skill as it is on disk", async () => {
  using project = new Project(10);
  project.skill(ids(5));
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(8));
  (await project.eval(...ECHO_SKILL, "--no-record")).exits(0);
  (await project.run("accept", "demo")).exits(2).says("as the skill is now", "skilltrack eval");
  assertEquals(project.history().length, 1);

  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(5));
  (await project.run("accept", "demo")).exits(0).says("iteration 1", "50.0%");
  (await project.eval(...ECHO_SKILL)).exits(0);
});

Deno.test("accept takes a run whose only gap is a task that has gone", async () => {
  using project = new Project();
  const agent = ["--command", 'grep -q t3 && exit 1; cat "$SKILLTRACK_SKILL"'];
  project.skill(ids(2));
  (await project.eval(...agent)).exits(3);
  (await project.run("accept", "demo")).exits(2).says("no complete run");
  project.suite(ids(3).map((id) => task(id)));
  (await project.run("accept", "demo")).exits(0).says("66.7%");
  project.skill(ids(1));
  (await project.eval(...agent)).exits(1);
});

Deno.test("accept takes the agent's flags, needs no key, and lowers no other bar", async () => {
  using project = new Project();
  const [big, small] = [{ agent: "openai/big" }, { agent: "openai/small" }];
  project.seed(...runsOf([[0.9], [0.5, small], [0.7, big]]));
  const accept = (model: string) =>
    project.run("accept", "demo", "--provider", "openai", "--model", model);
  (await accept("small")).exits(0).says("The bar for openai/small is now 50.0%");
  assertEquals(
    (await statuses(project)).map(({ best }: { best: { passRate: number } }) => best.passRate),
    [0.9, 0.5],
  );
  project.seed(...runsOf([[0.5, small]]));
  (await accept("big")).exits(2).says("no run of main with openai/big");
});

Deno.test("merging an old branch's accept leaves main's better run as the bar", async () => {
  using project = new Project(10);
  (await project.run("init", "demo")).exits(0);
  const runWith = async (passing: number, code: number) => {
    project.write("passing", ids(passing).map((id) => `[${id}]`).join());
    (await project.eval("--command", `cat "${project.path("passing")}"`)).exits(code);
    await project.commit();
  };
  project.write(".gitignore", "passing\n");
  await runWith(7, 0);
  await project.git("branch", "side");
  await runWith(9, 0);
  await project.git("checkout", "-q", "side");
  await runWith(5, 1);
  (await project.run("accept", "demo")).exits(0);
  await runWith(5, 0);
  await project.git("checkout", "-q", "main");
  await project.git("merge", "-q", "side");
  assertEquals((await statuses(project))[0].best, { iteration: 2, passRate: 0.9 });
  await runWith(5, 1);
});

Deno.test("an accept of a long history is short, and hides no run that it did not know", async () => {
  using project = new Project();
  const runs = runsOf([...Array(5000).fill([0.8]), [0.5]]);
  project.seed(...runs);
  (await project.run("accept", "demo")).exits(0);
  const line = project.history().at(-1);
  assert(JSON.stringify(line).length < 4000);
  assertEquals((await statuses(project))[0].best.passRate, 0.5);

  for (const place of [10, 4990]) {
    const timestamp = new Date(Date.parse(runs[place].timestamp) + 1000).toISOString();
    project.seed(...runs, line, plainRecord(0.9, { timestamp, runId: "merged" }));
    assertEquals((await statuses(project))[0].best.passRate, 0.9);
  }
  project.write(HISTORY, [...runs.slice(100), line].map((run) => JSON.stringify(run)).join("\n"));
  assertEquals((await statuses(project))[0].best.passRate, 0.5);
});

Deno.test("the trend says what a plateau could hide, and squares itself with Converged", async () => {
  using project = new Project();
  const advice = async (runs: [number, object?][]) => {
    project.seed(...runsOf(runs));
    return unwrapped((await project.eval("--history", "--convergence")).exits(0).stdout);
  };
  assertMatch(
    await advice(Array(8).fill([0.5, { taskCount: 4 }])),
    /Converged: yes .* plateau\. .*could miss 7\.5 points a version\. Stop[^"]*$/,
  );
  assertMatch(
    await advice([[0.5], [0.55], [0.6], [0.65], [0.7]]),
    /Converged: yes .* improving\..*"Converged" says only .* still rising/,
  );
  assertMatch(await advice([[0.9], [0.9], [0.7]]), /Converged: yes .* still a regression/);
});

Deno.test("diff calls a task broken or fixed only on evidence, and names numbered tasks", async () => {
  using project = new Project();
  const diff = async (trials: number, skillHash: string) => {
    const tasks = (...passed: number[]) =>
      passed.map((passed, i) => (
        { id: `${i + 2}`, fingerprint: `f${i}`, passes: passed * trials, trials }
      ));
    project.seed(...runsOf([
      [2 / 3, { skillHash: "a", tasks: tasks(0, 1, 1) }],
      [1 / 3, { skillHash, tasks: tasks(1, 0, 0) }],
    ]));
    return unwrapped((await project.run("diff", "demo")).exits(0).stdout);
  };
  assertMatch(await diff(3, "b"), /% Broken tasks 3 and 4 Fixed task 2 Skill/);
  assertMatch(await diff(1, "b"), /% Worse tasks 3 and 4 Better task 2 Skill/);
  assertMatch(await diff(3, "a"), /% Worse tasks 3 and 4 Better task 2 Skill unchanged/);
});
