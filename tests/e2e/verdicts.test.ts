// Sequences of commands in which a verdict could be wrong, with a model that words each answer anew.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { evaluate } from "../../src/mod.ts";
import { seeded } from "../../src/support/random.ts";
import { HISTORY, ids, Project, SUITE, task } from "../support/project.ts";
import { ModelServer, verdict } from "../support/server.ts";

/** A project whose model passes what the skill says, unless it is told to fail. */
class World extends Project implements AsyncDisposable {
  fails = (_task: string) => false;
  #answers = 0;
  readonly server = new ModelServer(({ system, user }) =>
    `${this.fails(user) ? "rubbish" : system} ${this.#answers++}`
  );

  check(...args: string[]) {
    return this.eval(...this.server.flags(), ...args);
  }

  changed(...args: string[]) {
    return this.run("eval", "--changed", "main", ...this.server.flags(), ...args);
  }

  async [Symbol.asyncDispose]() {
    await this.server[Symbol.asyncDispose]();
    this[Symbol.dispose]();
  }
}

async function afterCleanRuns(tasks: number, runs = 3) {
  const world = new World(tasks);
  for (let run = 0; run < runs; run++) (await world.check()).exits(0);
  return world;
}

async function onBranch(tasks: number, passing = ids(tasks)) {
  const world = new World(tasks);
  world.skill(passing);
  world.write(".gitignore", ".agenthood/\n");
  await world.commit();
  await world.git("checkout", "-q", "-b", "work");
  return world;
}

const lastLine = ({ stdout }: { stdout: string }) => stdout.trim().split("\n\n").at(-1)!;

Deno.test("an edit that breaks all tasks, or most, is a regression", async () => {
  for (const [tasks, passing] of [[20, 0], [50, 10]]) {
    await using world = await afterCleanRuns(tasks);
    await world.commit();
    world.skill(ids(passing));
    (await world.changed("--no-record")).exits(1).says("The edit to the skill");
    (await world.check()).exits(1).says("The edit to the skill");
  }
});

Deno.test("tasks that already fail, and each lose another check, are a regression", async () => {
  await using world = new World();
  const checks = (...names: string[]) => ({
    assertions: names.flatMap((id) => task(id).assertions),
  });
  const wide = ids(8, 10);
  world.suite([
    ...ids(2).map((id) => task(id, checks(id, "never", ...wide))),
    ...ids(2, 2).map((id) => task(id)),
  ]);
  world.skill([...ids(4), ...wide]);
  (await world.check()).exits(0);
  world.skill([...ids(2, 2), ...wide]);
  assertMatch(
    lastLine((await world.check()).exits(1)),
    /level with iteration 1 .* The edit broke t[01]/,
  );
});

Deno.test("a break that a fix makes up for is named on every run, until it is accepted", async () => {
  await using world = new World();
  world.skill(["t0", "t2", "t3"]);
  (await world.check()).exits(0);
  for (const more of ["", "", "Reworded."]) {
    world.skill(["t1", "t2", "t3"], more);
    assertMatch(
      lastLine((await world.check()).exits(0)),
      /^PASS: 75.0%, level .* Now failing: t0\.$/,
    );
  }
  (await world.check("--confirm", "always")).exits(1).says("The edit broke t0");
  (await world.run("accept", "demo")).exits(0);
  assert(!(await world.check("--confirm", "always")).exits(0).stdout.includes("Now failing"));
});

Deno.test("a model that fails every task is a regression", async () => {
  await using world = await afterCleanRuns(24);
  world.fails = () => true;
  (await world.check()).exits(1).says("The skill is unchanged");
});

Deno.test("a narrowed run does not turn a model's break into noise", async () => {
  await using world = await afterCleanRuns(4);
  world.fails = (id) => id === "t0";
  (await world.check()).exits(1);
  (await world.check("--only", "t0", "--repeat", "10")).exits(0);
  (await world.check()).exits(1);
});

Deno.test("a proven break is cleared once its cause is gone, with no further edit", async () => {
  await using world = await afterCleanRuns(4);
  world.skill(ids(4), "Use the tool.");
  let hasTool = false;
  world.server.handler = ({ system }) =>
    system.includes("tool") && !hasTool ? "not found" : undefined;
  (await world.check()).exits(1).says("The edit to the skill");
  hasTool = true;
  (await world.check()).exits(0);
  assertEquals((await world.check("--json")).exits(0).json.gate.extraTrials, 0);
});

Deno.test("a harmless edit is not blamed for a few rubbish replies", async () => {
  await using world = await afterCleanRuns(4);
  world.skill(ids(4), "Harmless.");
  let left = 8;
  world.fails = () => left-- > 0;
  (await world.check()).exits(0).says("that drop is noise", "could have been missed");
});

Deno.test("a small difference with no broken task is no regression", async () => {
  await using world = await afterCleanRuns(4);
  world.skill(ids(4), "Harmless.");
  const counts = { old: 0, new: 0 };
  world.server.handler = ({ system }) => {
    const fails = system.includes("Harmless") ? counts.new++ % 4 === 0 : counts.old++ % 12 === 0;
    return fails ? "rubbish" : undefined;
  };
  assert((await world.check()).code !== 1);
});

Deno.test("another judge brings back no old bar, and shows no gain", async () => {
  await using world = new World();
  world.write(SUITE, ids(4).map((id) => ({ id, prompt: id, assertions: [`says [${id}]`] })));
  const grade = (score: number) => `echo '${verdict(["c1"], score)}'`;
  // The check names its task's mark, so an answer that has the mark makes it appear twice.
  const fair = `if [ "$(grep -o '\\[t[0-3]\\]' | sort | uniq -d)" ]; then ${grade(1)}; else ${
    grade(0)
  }; fi`;
  const judged = (command: string) => world.check("--judge-command", command);

  world.skill(ids(2));
  (await judged(`${fair} # once`)).exits(0);
  world.skill(ids(4));
  (await judged(fair)).exits(0).says("100.0%");
  world.skill(ids(2), "Shorter.");
  (await judged(fair)).exits(1);
  (await judged(`${fair} # once`)).exits(1);

  (await world.run("accept", "demo")).exits(0);
  world.skill(ids(2), "Shorter still.");
  assert(!/above|gain/.test(lastLine((await judged(grade(1))).exits(0))));
});

Deno.test("a suite whose only task was replaced is not called level", async () => {
  await using world = await afterCleanRuns(1, 1);
  world.suite([task("other")]);
  assertEquals(
    lastLine((await world.check()).exits(0)),
    "PASS: 0.0%, with no task in common with iteration 1.",
  );
});

Deno.test("runs at the same time each have an iteration of their own", async () => {
  await using world = new World(1);
  const { promise: allStarted, resolve } = Promise.withResolvers<undefined>();
  world.server.handler = () => (world.server.calls.length === 3 && resolve(undefined), allStarted);
  const runs = await Promise.all([1, 2, 3].map(() => world.check("--json")));
  const lines = world.history().map(({ runId }) => runId);
  for (const { json } of runs) assertEquals(lines[json.iteration - 1], json.record.runId);
});

Deno.test("a branch's own runs are never the bar of --changed", async () => {
  await using world = await onBranch(4);
  world.skill([]);
  (await world.check()).exits(0).says("FIRST RUN");
  world.skill([], "Edited again.");
  (await world.changed()).exits(1);
});

Deno.test("what already fails on main is tried there three times, and later only once", async () => {
  await using world = await onBranch(4, ids(3));
  for (const [more, calls] of [["Harmless.", 4 + 3], ["Harmless too.", 4 + 1]] as const) {
    world.skill(ids(3), more);
    world.server.calls = [];
    (await world.changed()).exits(0).says("already fails on main: t3");
    assertEquals(world.server.calls.length, calls);
  }
});

Deno.test("under --changed one broken task of ten fails, unless a threshold allows it", async () => {
  await using world = await onBranch(10);
  world.skill(ids(9));
  (await world.changed("--regression-threshold", "0.1")).exits(0);
  (await world.changed()).exits(1).says("The edit broke t9");
  // The rerun goes by the recorded proof, and by its own failure.
  assertEquals((await world.changed("--json")).exits(1).json.results[0].gate.extraTrials, 0);
});

Deno.test("a regression that --changed recorded holds in plain eval, and can be blamed", async () => {
  await using world = await onBranch(4);
  world.skill(ids(3));
  (await world.changed()).exits(1);
  (await world.check()).exits(1).says("below main");
  world.skill(ids(3), "\nEdited again.\n");
  (await world.check()).exits(1).says("below main");
  (await world.run("blame", "demo", ...world.server.flags())).exits(0).says("breaks t3");
});

Deno.test("an undecided run exits 3, and --resume goes on without repeating a trial", async () => {
  using project = new Project();
  const random = seeded(1);
  let calls = 0;
  const options = {
    root: project.dir,
    skill: "demo",
    agentName: "agent",
    agent: ({ skill, input }: { skill: string; input: string }) =>
      ++calls && skill.includes("Vague") && input === "t0" && random() < 0.45 ? "" : skill,
  };
  await evaluate(options);
  project.skill(ids(4), "Vague.");
  // The coins are the real ones, and about one such run in ten is undecided.
  let run;
  do run = await evaluate({ ...options, record: false }); while (run.verdict !== "undecided");
  assertEquals(run.exitCode, 3);

  calls = 0;
  const resumed = await evaluate({ ...options, resume: true });
  const [before, after] = [run, resumed].map(({ record }) =>
    record.reruns!.flatMap(({ tasks }) => tasks).reduce((sum, { trials }) => sum + trials, 0)
  );
  assert(calls > 0);
  assertEquals(after, before + calls);
});

Deno.test("a record from a bad hour does not excuse a break of what passes today", async () => {
  await using world = await onBranch(4);
  world.fails = () => true;
  world.skill(ids(4), "Reworded.");
  await world.changed();
  world.fails = () => false;
  world.skill([]);
  (await world.changed()).exits(1).says("The edit to the skill");

  await using other = await onBranch(4);
  other.fails = (id) => id === "t0";
  for (let run = 0; run < 3; run++) (await other.check()).exits(0);
  other.fails = () => false;
  other.skill(ids(3, 1));
  (await other.check("--against", "main", "--no-record")).exits(1).says("t0");
});

Deno.test("a branch's first run, and then its break against main, are cleared together", async () => {
  await using world = await onBranch(4, ids(3));
  let hasTool = false;
  world.server.handler = ({ system, user }) =>
    user === "t0" && system.includes("tool") && !hasTool ? "missing" : `${system} ${Math.random()}`;
  world.skill(ids(3), "Use the tool.");
  (await world.check()).exits(0);
  (await world.changed()).exits(1);
  hasTool = true;
  for (let run = 0; run < 2; run++) (await world.check()).exits(0);
});

Deno.test("the threshold is a share of today's suite, after --changed and after growth", async () => {
  await using world = await onBranch(20);
  world.skill(ids(19, 1));
  (await world.changed()).exits(1);
  world.skill(ids(20), "Mended.");
  (await world.check()).exits(0);
  world.skill(ids(19));
  (await world.check("--regression-threshold", "0.3")).exits(0);

  await using grown = await afterCleanRuns(4, 1);
  grown.suite(ids(20).map((id) => task(id)));
  grown.skill(ids(20));
  (await grown.check()).exits(0);
  grown.skill(ids(19, 1));
  (await grown.check("--regression-threshold", "0.2")).exits(0);
});

Deno.test("neither narrowed runs nor one lucky pass clear a proven break", async () => {
  await using world = await afterCleanRuns(4, 1);
  await world.commit();
  world.skill(ids(3, 1));
  (await world.check()).exits(1);
  (await world.check("--against", "main", "--only", "t1")).exits(0);
  const narrowed = world.read(HISTORY).trim().split("\n").at(-1);
  world.write(HISTORY, world.read(HISTORY) + `${narrowed}\n`.repeat(60));

  const { handler } = world.server;
  let luck = 1;
  world.server.handler = (call) =>
    call.user === "t0" && luck-- > 0 ? ids(4).map((id) => `[${id}] ${id}`).join() : handler(call);
  (await world.check()).exits(1).says("t0");
});

Deno.test("a loss that was accepted stays so, though --changed still fails it", async () => {
  await using world = await onBranch(4);
  (await world.check()).exits(0);
  world.skill(ids(3, 1));
  (await world.check()).exits(1);
  (await world.run("accept", "demo")).exits(0);
  world.skill(ids(3, 1), "Reworded.");
  (await world.changed()).exits(1);
  (await world.check()).exits(0);
});

Deno.test("to restore a worse version is a regression, and so is a break among new hard tasks", async () => {
  await using world = new World(4);
  for (const [passing, code] of [[1, 0], [4, 0], [1, 1]]) {
    world.skill(ids(passing));
    (await world.check()).exits(code);
  }

  await using grown = await afterCleanRuns(4, 1);
  grown.suite(ids(11).map((id) => task(id)));
  grown.skill(ids(3, 1));
  for (let run = 0; run < 2; run++) (await grown.check()).exits(1).says("t0");
});

Deno.test("a lost old version never excuses a break, under any judge or with --confirm always", async () => {
  for (const hasStandIn of [true, false]) {
    await using world = new World(11);
    const forget = () => world.remove(".git/skilltrack");
    world.skill(ids(hasStandIn ? 0 : 10), hasStandIn ? "A draft." : "");
    await world.commit();
    world.skill(ids(11));
    (await world.check()).exits(0);
    forget();
    world.skill(ids(10));
    const { stdout } = (await world.check("--confirm", "always", "--no-record")).exits(1);
    assert(!/Stand-in|old version fails too/.test(stdout), stdout);

    world.suite(ids(11).map((id) => task(id, { expectedOutput: "Good." })));
    world.skill(ids(11), "Judged.");
    (await world.check("--judge-model", "a")).exits(0);
    forget();
    world.skill([]);
    (await world.check("--judge-model", "b")).exits(1);
  }
});

Deno.test("shards of a pull request that are recorded with no agent do not pass a drop", async () => {
  await using world = await onBranch(10);
  world.skill(ids(9, 1));
  for (const shard of [1, 2]) {
    world.write(`${shard}.json`, (await world.changed("--shard", `${shard}/2`)).stdout);
  }
  (await world.run("record", "--all", "1.json", "2.json")).exits(3);
});
