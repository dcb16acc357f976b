import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import {
  type AgentInput,
  type AgentOutput,
  type EngineEvent,
  evaluate,
  type EvaluateOptions,
  InputError,
} from "../../src/mod.ts";
import { ids, outcomeOf, Project, repoPath, repoUrl, SUITE } from "../support/project.ts";
import { failure, ModelServer, verdict } from "../support/server.ts";

const echo = ({ skill }: AgentInput) => skill;
const demo = ({ dir }: Project) => ({ root: dir, skill: "demo" });
const overHttp = (server: ModelServer, apiKey: string) => ({
  agent: { provider: "openai", model: "m" } as const,
  providers: [{ name: "openai", baseUrl: `${server.url}/v1`, apiKey }],
});

Deno.test("evaluate() records a run, catches a regression and reports through events", async () => {
  using project = new Project();
  const events: EngineEvent[] = [];
  const first = await evaluate({ ...demo(project), agent: echo, onEvent: (e) => events.push(e) });
  assertEquals([first.verdict, first.exitCode, first.passRate], ["first-run", 0, 1]);
  assertEquals(
    events.map(({ type }) => type).join(" ").replace(/\b(\S+)( \1)+/g, "$1"),
    "run-started trial-queued trial-finished",
  );
  project.skill(ids(3));
  const second = await evaluate({ ...demo(project), agent: echo });
  assertEquals([second.verdict, second.exitCode, second.broken], ["regression", 1, ["t3"]]);
  assertEquals([second.worse, second.better], [[], []]);
  assertEquals(project.history().length, 2);
});

Deno.test("evaluate() shows a function's tool calls to a function that judges", async () => {
  using project = new Project();
  project.write(SUITE, [{ prompt: "p", assertions: ["ran the tests"] }]);
  const { passRate, tasks } = await evaluate({
    ...demo(project),
    agent: () => ({
      answer: "done",
      toolCalls: [{ tool: "shell", input: { command: "make check" } }],
      usage: { inputTokens: 3, outputTokens: 4 },
    }),
    judge: (prompt) => verdict(["c1"], Number(prompt.includes("make check"))),
  });
  assertEquals([passRate, tasks[0].trials[0].tokens], [1, 7]);
});

Deno.test("evaluate() leaves a function that throws, hangs or gives nothing unjudged", async () => {
  using project = new Project(3);
  const agent = ({ input }: AgentInput) => {
    if (input === "t0") throw new Error("boom");
    return input === "t1" ? new Promise<string>(() => {}) : undefined as unknown as string;
  };
  const { exitCode, tasks } = await evaluate({ ...demo(project), agent, timeout: 0.05 });
  const errors = tasks.map(({ trials: [trial] }) =>
    trial.status === "error" && trial.error.slice(0, 9)
  );
  assertEquals([exitCode, errors], [3, ["boom", "timed out", "the agent"]]);
});

Deno.test("evaluate() refuses bad input before any call, and records nothing when aborted", async () => {
  using project = new Project();
  const options = { ...demo(project), agent: echo };
  await assertRejects(() => evaluate({ ...options, concurrency: 0 }), InputError, "concurrency");
  await assertRejects(() => evaluate({ ...options, skill: "deno" }), InputError, '"demo"');
  const abort = new AbortController();
  const agent = () => (abort.abort(new Error("enough")), "");
  await assertRejects(() => evaluate({ ...options, agent, signal: abort.signal }), Error, "enough");
  assertEquals(project.history(), []);
});

Deno.test("evaluate() names the option that is wrong, and never the config", async () => {
  using project = new Project();
  project.write(SUITE, [{ prompt: "p", assertions: ["is kind"] }]);
  const cases: [object, string][] = [
    [{ agent: { command: " " } }, "agent.command: is empty"],
    [{ agent: { provider: "opnai", model: "m" } }, 'agent.provider: expected "anthropic"'],
    [{ agent: {} }, "agent: expected one of"],
    [{ agent: undefined }, "agent: expected an object"],
    [{ judge: { command: "" } }, "judge.command: is empty"],
    [{ confirm: "yes" }, 'confirm: expected "auto"'],
    [{ convergence: { threshold: NaN } }, "convergence.threshold: expected a number"],
    [{ convergence: { windowsize: 3 } }, '"windowSize"'],
    [{ root: project.path("gone") }, "is not a folder"],
    [{ allowShell: "false" }, "allowShell: expected true or false"],
    [{ repaet: 2 }, '"repeat"'],
    [{ judgeName: "j" }, "judgeName: only a function"],
    [{}, "as the judge option"],
  ];
  for (const [bad, message] of cases) {
    const options = { ...demo(project), agent: echo, ...bad } as EvaluateOptions;
    const error = await assertRejects(() => evaluate(options), InputError, message);
    assert(!error.message.includes("config"), error.message);
  }
  assertEquals(project.files(".agenthood"), []);
});

Deno.test("evaluate() leaves a malformed result unjudged, and says what is wrong", async () => {
  const cases: [object, string][] = [
    [{ usage: { inputTokens: NaN } }, "usage.inputTokens: expected a number"],
    [{ usage: { costUsd: Infinity } }, "usage.costUsd: expected at most"],
    [{ usage: { outputTokens: -1 } }, "usage.outputTokens: expected at least 0"],
    [{ toolCalls: [{ name: "shell" }] }, 'toolCalls[0]: "tool" is missing'],
    [{ toolCalls: [{ tool: "shell", input: 1n }] }, "toolCalls[0].input: cannot be written"],
    [{ toolCalls: "shell" }, "toolCalls: expected a list"],
  ];
  using project = new Project(cases.length);
  const { exitCode, tasks } = await evaluate({
    ...demo(project),
    agent: ({ input, skill }) => ({ answer: skill, ...cases[+input[1]][0] }) as AgentOutput,
  });
  assertEquals(exitCode, 3);
  cases.forEach(([, message], i) => {
    const [trial] = tasks[i].trials;
    assertStringIncludes(trial.status === "error" ? trial.error : "judged", message);
  });
});

Deno.test("evaluate() resumes only the trials of a function with the same name", async () => {
  using project = new Project(2);
  const asked: string[] = [];
  const agent = ({ input, skill }: AgentInput) => {
    if (asked.push(input) === 1) throw new Error("boom");
    return skill;
  };
  const { record } = await evaluate({ ...demo(project), agent, agentName: "one" });
  assertEquals([record.agent, record.incomplete], ["function:one", true]);
  const again = { ...demo(project), agent, resume: true };
  await assertRejects(() => evaluate(again), InputError, "Give agentName");
  await assertRejects(() => evaluate({ ...again, agentName: "two" }), InputError, "agent changed");
  const named = { ...again, agentName: "one", judge: () => verdict(["c1"]) };
  assertEquals([(await evaluate(named)).exitCode, asked.length], [0, 3]);

  project.write(SUITE, [{ prompt: "p", assertions: ["is kind"] }]);
  await assertRejects(() => evaluate(named), InputError, "Give judgeName");
  assertEquals((await evaluate({ ...named, judgeName: "j" })).record.judge, "function:j");
});

Deno.test("evaluate() hides every key in providers, also one of several lines", async () => {
  using project = new Project(1);
  const keys = [`unused-key-${"0123456789".repeat(12)}`, "first-half-of-it\nsecond-half-of-it"];
  project.write("keys", keys.join("\n"));
  const events: EngineEvent[] = [];
  const options = {
    ...demo(project),
    agent: { command: `cd '${project.dir}'; cat keys; cat keys >&2` },
    providers: keys.map((apiKey) => ({ name: "groq", apiKey })),
  };
  const result = await evaluate({ ...options, onEvent: (event) => events.push(event) });
  const errors = await Promise.all(
    [{ only: [keys[0]] }, { agent: echo, agentName: keys[0] }].map((bad) =>
      assertRejects(() => evaluate({ ...options, ...bad }), InputError)
    ),
  );
  const stored = project.files(".agenthood").map((path) => project.read(path));
  const everything = JSON.stringify([
    result,
    events,
    stored,
    errors.map((error: Error) => error.stack),
  ]);
  assertStringIncludes(JSON.stringify(events), '"stderr":"[redacted]');
  assertEquals(everything.match(/unused-key|half-of-it/g), null);
});

Deno.test("two evaluations in one process share no stop, limit, pause or secret", async () => {
  using one = new Project();
  using other = new Project();
  const key = "key-of-the-first";
  const stopped = Promise.withResolvers<void>();
  await using server = new ModelServer(async ({ headers, system }) => {
    if (headers.get("authorization")!.includes(key)) {
      return failure(429, key, { "retry-after": "100" });
    }
    await stopped.promise;
    return `${system} ${key}`;
  });
  const [first, second] = await Promise.all([
    evaluate({ ...demo(one), ...overHttp(server, key), signal: AbortSignal.timeout(300) })
      .catch((error) => error.name).finally(stopped.resolve),
    evaluate({ ...demo(other), ...overHttp(server, "another"), concurrency: 1, maxCalls: 4 }),
  ]);
  assertEquals([first, second.exitCode, second.passRate], ["TimeoutError", 0, 1]);
  assert(second.tasks[0].trials[0].answer!.endsWith(key));
});

Deno.test("the examples in docs/library.md run, and evaluate() prints nothing", async () => {
  using project = new Project();
  const source = ["cp", "-R", repoPath("examples"), "."];
  (await outcomeOf(project.spawn(source))).exits(0);
  const examples = [
    ...Deno.readTextFileSync(repoPath("docs/library.md")).matchAll(/```ts\n([^]*?)```/g),
  ];
  assert(examples.length >= 2);
  examples.forEach(([, code], i) =>
    project.write(`${i}.test.ts`, code.replace("./src/mod.ts", repoUrl("src/mod.ts")))
  );
  const test = [Deno.execPath(), "test", "-A", "--config", repoPath("deno.json"), "."];
  const { output } = (await outcomeOf(project.spawn(test))).exits(0).says("1 passed");
  assert(!output.includes("Agent:"));
});
