import { assert, assertEquals } from "@std/assert";
import { dirname } from "@std/path/dirname";
import { RunHistory } from "../../src/mod.ts";
import {
  CLI,
  ECHO_SKILL,
  HISTORY,
  ids,
  outcomeOf,
  Project,
  task,
  until,
} from "../support/project.ts";
import { seeded } from "../../src/support/random.ts";
import { failure, ModelServer } from "../support/server.ts";
import { unixTest } from "../support/systems.ts";

/** Leaves a grandchild running, which would hold the pipes open. */
const LINGERS = "sleep 600 & echo $! >> pids";

async function allEnded(project: Project) {
  const isRunning = (pid: string) =>
    /^[^Z]/.test(
      new TextDecoder().decode(
        new Deno.Command("ps", { args: ["-o", "stat=", "-p", pid] })
          .outputSync().stdout,
      ).trim(),
    );
  await until(() => !project.read("pids").trim().split("\n").some(isRunning));
}

for (const [signal, code] of [["SIGINT", 130], ["SIGTERM", 143]] as const) {
  unixTest(`${signal} ends every process, keeps finished trials and exits ${code}`, async () => {
    using project = new Project();
    project.write("hang", "");
    const agent = [
      "--command",
      `id=$(cat); echo $id >> calls; if test $id = t2 -a -f hang; then ${LINGERS}; wait; fi; echo [$id]`,
      "--concurrency",
      "1",
    ];
    const child = project.spawn([...CLI, "eval", "demo", ...agent]);
    await until(() => project.files().includes("pids") && project.read("pids") !== "");
    child.kill(signal);
    (await outcomeOf(child)).exits(code).says("--resume");
    await allEnded(project);
    assertEquals(project.history(), []);

    project.remove("hang");
    (await project.eval(...agent, "--resume")).exits(0);
    assertEquals([
      project.read("calls"),
      project.history().map(({ passRate }) => passRate),
    ], ["t0\nt1\nt2\nt2\nt3\n", [1]]);
    assertEquals((await project.run("show", "demo", "--json")).json.tasks[0].trials.length, 1);
  });
}

Deno.test("nothing that a command starts outlives its answer or its timeout", async () => {
  using project = new Project(1);
  (await project.eval("--command", `${LINGERS}; echo [t0]`)).exits(0);
  (await project.eval("--command", `${LINGERS}; wait`, "--timeout", "0.5"))
    .exits(3).says("timed out");
  await allEnded(project);
});

Deno.test("--resume after kill -9 pays for no finished trial, and refuses after a change", async () => {
  using project = new Project(6);
  await using server = new ModelServer(({ user }) => {
    if (user === "t4") child.kill("SIGKILL");
    return user === "t1" ? failure(400, "not now") : undefined;
  });
  const child = project.spawn([...CLI, "eval", "demo", ...server.flags(), "--concurrency", "1"]);
  await outcomeOf(child);
  server.handler = () => undefined;
  server.calls = [];

  const resume = (...args: string[]) => project.eval(...server.flags(), "--resume", ...args);
  (await project.eval(...server.flags().with(3, "other"), "--resume")).exits(2).says(
    "the agent changed",
  );
  project.skill(ids(5));
  (await resume()).exits(2).says("the skill changed");
  project.skill(ids(6));
  project.suite(ids(5).map((id) => task(id)));
  (await resume()).exits(2).says("the suite changed");
  project.suite(ids(6).map((id) => task(id)));

  (await resume()).exits(0);
  (await resume()).exits(2).says("no unfinished run");
  assertEquals([
    server.calls.map(({ user }) => user).sort(),
    project.history().length,
  ], [["t1", "t4", "t5"], 1]);
});

Deno.test("--resume carries on with the gate's extra trials", async () => {
  using project = new Project();
  await using server = new ModelServer();
  (await project.eval(...server.flags())).exits(0);
  project.skill(ids(3));
  server.calls = [];
  (await project.eval(...server.flags(), "--max-calls", "8")).exits(3);
  const { gate } = (await project.eval(...server.flags(), "--resume", "--json")).exits(1).json;
  assertEquals(server.calls.length, 4 + gate.extraTrials);
  assertEquals(project.history().map(({ incomplete }) => incomplete), [undefined, true, undefined]);
});

Deno.test("100 kills at random moments lose no run that was reported as recorded", async () => {
  using project = new Project(2);
  const random = seeded(1);
  let lastCall = Promise.withResolvers<void>();
  await using server = new ModelServer(({ user }) => void (user === "t1" && lastCall.resolve()));
  const reported = [];
  for (let i = 0; i < 100; i++) {
    // A new version each time, so that a kill can also meet a snapshot.
    project.skill(ids(2), `${i}`);
    lastCall = Promise.withResolvers();
    const child = project.spawn([...CLI, "eval", "demo", ...server.flags(), "--json"]);
    const outcome = outcomeOf(child);
    // Most kills are aimed at the moments when it stores the run.
    if (i % 5 > 0) await Promise.race([lastCall.promise, outcome]);
    await Promise.race([
      outcome,
      new Promise((resolve) => setTimeout(resolve, random() ** 2 * 100)),
    ]);
    try {
      child.kill("SIGKILL");
    } catch {
      // It had already ended.
    }
    const ended = await outcome;
    if (ended.stdout.endsWith("\n}\n")) reported.push(ended.json.record.runId);
  }
  reported.push((await project.eval(...ECHO_SKILL, "--json")).exits(0).json.record.runId);
  const stored = new RunHistory("demo", project.path(dirname(HISTORY))).load()
    .map(({ runId }) => runId);
  assert(reported.every((id) => stored.includes(id)));
  assert(reported.length < 101);
});

unixTest(
  "an interrupted record of shards records nothing, and gives advice that works",
  async () => {
    using project = new Project();
    const agent = [
      "--command",
      `if test -f hang; then ${LINGERS}; wait; fi; cat "$SKILLTRACK_SKILL"`,
    ];
    (await project.eval(...agent)).exits(0);
    project.skill(ids(3));
    project.write("shard.json", (await project.eval(...agent, "--shard", "1/1")).exits(0).stdout);

    project.write("hang", "");
    const command = ["record", "demo", "shard.json", ...agent, "--concurrency", "1"];
    const child = project.spawn([...CLI, ...command]);
    await until(() => project.files().includes("pids") && project.read("pids") !== "");
    child.kill("SIGINT");
    (await outcomeOf(child)).exits(130).says("run the same command again");
    await allEnded(project);
    assertEquals(project.history().length, 1);

    project.remove("hang");
    (await project.run(...command)).exits(1).says("t3: old version");
  },
);
