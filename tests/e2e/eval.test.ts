import { assert, assertEquals, assertMatch } from "@std/assert";
import {
  CLI,
  ECHO_SKILL,
  HISTORY,
  ids,
  outcomeOf,
  plainRecord,
  Project,
  SKILL,
  SUITE,
  task,
} from "../support/project.ts";
import { failure, ModelServer, verdict } from "../support/server.ts";

for (const provider of ["openai", "anthropic"]) {
  Deno.test(`eval runs, judges and records a suite over ${provider}`, async () => {
    using project = new Project();
    await using server = new ModelServer(({ ids, user }) =>
      ids.length > 0 ? verdict(ids, user.includes("hard") ? 0.5 : 0.7) : "an answer"
    );
    project.write(SKILL, "---\nversion: 1.10\n---\nBe kind.");
    project.suite([{ input: "easy", expectedOutput: "x" }, {
      input: "hard",
      expectedOutput: "x",
    }], { metrics: undefined });
    project.env[`${provider.toUpperCase()}_API_KEY`] = "key-for-the-test";
    const { json } = (await project.eval(
      ...server.flags(provider),
      "--json",
      "--benchmark",
      "out/b.json",
    )).exits(0).says(server.url.slice(7));

    const [line] = project.history();
    assertEquals(json.record, line);
    assertEquals(Object.keys(line).slice(0, 8), Object.keys(plainRecord(0)));
    assertEquals([
      line.version,
      line.passRate,
      line.taskCount,
      json.gate.verdict,
    ], ["1.10", 0.5, 2, "first-run"]);
    assertEquals(line.aggregate, {
      faithfulness: 0.6,
      relevance: 0.6,
      context_recall: 0.6,
      answer_correctness: 0.6,
    });
    assert(!/easy|an answer/.test(project.read(HISTORY)));
    const benchmark = JSON.parse(project.read("out/b.json"));
    assertEquals([
      benchmark.provider,
      benchmark.passRate,
      benchmark.avgTokens,
      benchmark.tasks[1].passed,
    ], [provider, 0.5, 10, false]);

    assertEquals(server.calls.map(({ system }) => system).sort(), ["", "", "Be kind.", "Be kind."]);
    const { headers, path } = server.calls[0];
    assertEquals(
      [path, headers.get("authorization"), headers.get("x-api-key")],
      provider === "openai"
        ? ["/v1/chat/completions", "Bearer key-for-the-test", null]
        : ["/v1/messages", null, "key-for-the-test"],
    );
  });
}

Deno.test("eval gives the rule's answers on a history of eight-field lines", async () => {
  using project = new Project(10);
  project.skill(ids(7));
  project.seed(plainRecord(0.9));
  const { stdout } = (await project.eval(...ECHO_SKILL, "--convergence")).exits(1);
  assertMatch(
    stdout,
    /^Converged: no \| runs: 2 \| variance: 0\.01 \| mean pass rate: 80\.0%\nTrend: /m,
  );
  assertMatch(stdout, /\nREGRESSION: .*\n$/);
  project.seed(plainRecord(0.8));
  (await project.eval(...ECHO_SKILL)).exits(0);
  (await project.eval(...ECHO_SKILL, "--regression-threshold", "0.05")).exits(1);
});

Deno.test("eval exits 3 on one pass and four errors, and that run never becomes the best", async () => {
  using project = new Project(5);
  project.seed(plainRecord(0.6));
  (await project.eval(
    "--command",
    'test "$(cat)" = t0 && echo [t0]',
    "--update-baseline",
  )).exits(3).says("4 of 5 tasks could not be judged");
  assertEquals([
    project.history()[1].passRate,
    project.history()[1].incomplete,
    project.files(".agenthood/baselines"),
  ], [1, true, []]);
  project.skill(ids(3));
  assertEquals(
    (await project.eval(...ECHO_SKILL, "--json")).exits(0).json.regression
      .bestPassRate,
    0.6,
  );
});

Deno.test("eval grades each kind of check on an answer, with no judge", async () => {
  using project = new Project();
  const cases = [
    [{ type: "exact", target: " a " }, "a\r\n", "a."],
    [{ type: "contains", target: "A" }, "xAx", "a"],
    [{ type: "not_contains", target: "A" }, "a", "A"],
    [{ type: "regex", target: "b+c", flags: "gi" }, "aBBc", "ac"],
    [{ type: "not_regex", target: "^b" }, "ab", "b"],
    [{ type: "json" }, '{"a": 1}', "{a: 1}"],
  ] as const;
  project.suite(
    cases.flatMap(([check, ...inputs]) => inputs.map((input) => ({ input, assertions: [check] }))),
  );
  const { record } = (await project.eval("--command", "cat", "--json")).exits(0).json;
  assertEquals(
    record.tasks.map(({ passes }: { passes: number }) => passes),
    cases.flatMap(() => [1, 0]),
  );
});

Deno.test("eval asks the judge once a trial, and weighs checks", async () => {
  using project = new Project();
  await using server = new ModelServer(({ ids }) => ids.length > 0 ? verdict(ids, 0.7) : "");
  const assertions = [{ type: "semantic", target: "a" }, {
    type: "semantic",
    target: "b",
    threshold: 0.7,
    weight: 3,
  }];
  project.suite([{ input: "i", assertions }, task("machine")]);
  const { record } = (await project.eval(...server.flags(), "--json")).exits(0).json;
  assertEquals([record.tasks[0].checks, record.aggregate.assertions], [[0, 1], 0.375]);
  assertEquals(server.calls.map(({ ids }) => ids).filter((ids) => ids.length > 0), [["c1", "c2"]]);
});

Deno.test("eval takes a command as the judge, and never guesses one", async () => {
  using project = new Project();
  project.write(SUITE, [{ prompt: "p", assertions: ["is kind"] }]);
  (await project.eval(...ECHO_SKILL)).exits(2).says("--judge-command");
  (await project.eval(
    ...ECHO_SKILL,
    "--judge-command",
    `grep -q "is kind" && echo '${verdict(["c1"], 0.5)}'`,
  )).exits(0).says("100.0%");
});

Deno.test("eval compares with the baseline, and only with one that fits", async () => {
  using project = new Project();
  const path = ".agenthood/baselines/demo.json";
  (await project.eval(...ECHO_SKILL, "--update-baseline", "--no-record")).exits(0);
  const stored = JSON.parse(project.read(path));
  assertEquals(stored, {
    member: "demo",
    suiteName: "main",
    timestamp: stored.timestamp,
    taskCount: 4,
    aggregate: { assertions: 1 },
  });
  project.skill(ids(3));
  const { json } = (await project.eval(...ECHO_SKILL, "--json")).exits(1);
  assertEquals(json.comparison.regressions, [{
    metric: "assertions",
    current: 0.75,
    baseline: 1,
    delta: -0.25,
  }]);

  project.write("other.json", { ...stored, taskCount: 9 });
  (await project.eval(...ECHO_SKILL, "--baseline", "other.json")).exits(0).says(
    "not compared: it has 9 tasks",
  );
  (await project.run("accept", "demo")).exits(0);
  (await project.eval(...ECHO_SKILL)).exits(0).says("older than the last accept");
  project.write(path, '{"member": ');
  (await project.eval(...ECHO_SKILL)).exits(2).says(`${path}:1:12`);
});

Deno.test("eval --update-baseline exits 0 and leaves the best run as the bar", async () => {
  using project = new Project();
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(2));
  (await project.eval(...ECHO_SKILL, "--update-baseline")).exits(0);
  (await project.eval(...ECHO_SKILL)).exits(1);
});

Deno.test("eval takes a flag over the suite, and the suite over the config", async () => {
  using project = new Project();
  await using server = new ModelServer();
  const providers = [{ name: "groq", baseUrl: `${server.url}/v1`, apiKey: "key-in-the-config" }];
  const config = {
    provider: "groq",
    model: "big",
    providers,
    members: [],
    eval: { windowSize: 9, minRuns: 2, threshold: 0.3 },
  };
  project.write(".agenthood/config.json", `\ufeff// Ours.\r\n${JSON.stringify(config)}`);
  project.suite([task("t0")], { convergence: { windowSize: 7, minRuns: 4 } });
  const { json } = (await outcomeOf(
    project.spawn([...CLI, "eval", ".", "--json", "--min-runs", "5"], "skills/demo"),
  )).exits(0);
  assertEquals(json.convergence.config, { windowSize: 7, minRuns: 5, threshold: 0.3 });
  assertEquals([
    server.calls[0].body.model,
    server.calls[0].headers.get("authorization"),
  ], ["big", "Bearer key-in-the-config"]);
  assertEquals(project.history().length, 1);
});

Deno.test("eval keeps one history however the skill is addressed, and refuses two of one name", async () => {
  using project = new Project();
  for (const target of ["demo", "skills/demo/", SKILL]) {
    (await project.run("eval", target, ...ECHO_SKILL)).exits(0);
  }
  assertEquals(project.history().length, 3);
  project.write("elsewhere/demo/SKILL.md", "Another.");
  (await project.run("eval", "elsewhere/demo", "--suite", SUITE, ...ECHO_SKILL))
    .exits(2).says("different skills");
});

Deno.test("eval refuses bad usage before any call, and records nothing", async () => {
  using project = new Project();
  await using server = new ModelServer();
  const cases = [
    [["--convergance"], '"--convergence"'],
    [["--concurrency", "0"], "--concurrency: expected at least 1"],
    [["--threshold", "-1"], "--threshold: expected at least 0"],
    [["--repeat", "two"], "expected a number"],
    [["--min-runs", "6"], "can never hold"],
    [["--suite"], "needs a value"],
    [["--suite", "gone.json"], "gone.json"],
    [["--only", "t9"], "matches no task"],
    [["--junit", "skills"], "Cannot write"],
    [["--benchmark", SUITE], "would overwrite"],
    [["--markdown", SKILL], "would overwrite"],
    [["--junit", HISTORY], "would overwrite"],
    [["--baseline", SUITE, "--update-baseline"], "would overwrite"],
    [["--command", "cat"], "only one"],
    [["--yes"], "does not take"],
    [["extra"], "Cannot find the skill"],
  ] as const;
  for (const [args, message] of cases) {
    (await project.eval(...server.flags(), ...args)).exits(2).says(message);
  }
  (await project.eval()).exits(2).says("No agent is chosen");
  (await project.run("eval", "deno", ...server.flags())).exits(2).says('Did you mean "demo"?');
  project.write(SUITE, '{\n  "name": "main"\n  "tasks": []\n}');
  (await project.eval(...server.flags())).exits(2).says(`${SUITE}:3:3`);
  project.write(".agenthood/config.json", { eval: { concurency: 2 } });
  (await project.eval(...server.flags())).exits(2).says(
    'config.json: eval: unknown key "concurency". Did you mean "concurrency"?',
  );
  assertEquals([server.calls.length, project.files(".agenthood")], [0, [".agenthood/config.json"]]);
});

Deno.test("eval stops at once on a rejected key", async () => {
  using project = new Project(20);
  await using server = new ModelServer(() => failure(401, "Incorrect API key"));
  (await project.eval(...server.flags())).exits(3).says("OPENAI_API_KEY");
  assert(server.calls.length <= 4);
});

Deno.test("eval runs as many trials at once as it is told, and no more", async () => {
  using project = new Project(9);
  const full = Promise.withResolvers<undefined>();
  await using server: ModelServer = new ModelServer(() => {
    if (server.peak === 3) full.resolve(undefined);
    return full.promise;
  });
  (await project.eval(...server.flags(), "--concurrency", "3")).exits(0);
  assertEquals([server.peak, server.calls.length], [3, 9]);
});

Deno.test("eval --repeat counts a task as its share of trials, and --only and --tag narrow", async () => {
  using project = new Project();
  project.suite([task("t0", { tags: ["x"] }), task("t1")]);
  const once = 'test "$(cat)" = t1 && echo [t1]; mkdir once 2>/dev/null && echo [t0]; true';
  const { record } = (await project.eval(
    "--command",
    once,
    "--repeat",
    "4",
    "--concurrency",
    "1",
    "--json",
  )).exits(0).json;
  assertEquals([record.passRate, record.tasks[0].passes, record.tasks[0].trials], [0.625, 1, 4]);
  for (const args of [["--only", "t0"], ["--tag", "x"]]) {
    const { json } = (await project.eval("--command", "true", ...args, "--json")).exits(0);
    assertEquals([
      json.record.narrowed,
      json.record.taskCount,
      json.gate.verdict,
      json.convergence.runsObserved,
    ], [true, 1, "narrowed", 1]);
  }
});

Deno.test("eval --dry-run lists the tasks and calls, and writes nothing", async () => {
  using project = new Project();
  project.suite([task("a"), { input: "b", assertions: [{ type: "semantic", target: "b" }] }]);
  const { json } = (await project.eval("--dry-run", "--json", "--repeat", "3"))
    .exits(0);
  assertEquals([json.taskCount, json.calls], [2, { agent: 6, judge: 3, total: 9 }]);
  (await project.eval("--dry-run")).exits(0).says('contains "[a]"', "3 model calls");
  assertEquals(project.files(".agenthood"), []);
});

Deno.test("every command has help, and the program a version", async () => {
  using project = new Project();
  assertMatch((await project.run("--version")).exits(0).stdout, /^skilltrack \d+\.\d+\.\d+\n$/);
  (await project.run()).exits(2).says("Usage");
  (await project.run("evl")).exits(2).says('Did you mean "eval"?');
  for (const command of ["eval", "status", "show", "diff", "accept", "record", "clear", "init"]) {
    const { stdout } = (await project.run(command, "--help")).exits(0).says(
      `Usage: skilltrack ${command}`,
      "--json",
    );
    assert(stdout.split("\n").every((line) => line.length <= 80));
  }
});

Deno.test("a check type that looks mistyped gets a note, and an author's own does not", async () => {
  using project = new Project();
  const assertions = ["output_contians", "tone"].map((type) => ({ type, description: type }));
  project.write(SUITE, [{ prompt: "p", assertions }]);
  const { notes } = (await project.eval("--dry-run", "--json")).exits(0).json;
  assertEquals(notes, [
    'The check type "output_contians" is unknown, so the judge goes by its prose. Did you mean "output_contains"?',
  ]);
});

Deno.test("--json gives a document even for a flag that cannot be parsed", async () => {
  using project = new Project();
  assertEquals((await project.eval("--json", "--bogus")).exits(2).json.exitCode, 2);
  assertEquals((await project.eval("--json=true")).exits(2).json.exitCode, 2);
  assertEquals((await project.eval("--agent-arg", "--json")).exits(2).stdout, "");
});
