import { assert, assertEquals, assertRejects } from "@std/assert";
import { type AgentInput, type EngineEvent, evaluate, InputError } from "../../src/mod.ts";
import { ids, outcomeOf, Project, repoPath, SUITE } from "../support/project.ts";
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
    project.write(`${i}.test.ts`, code.replace("./src/mod.ts", repoPath("src/mod.ts")))
  );
  const test = [Deno.execPath(), "test", "-A", "--config", repoPath("deno.json"), "."];
  const { output } = (await outcomeOf(project.spawn(test))).exits(0).says("1 passed");
  assert(!output.includes("Agent:"));
});
