import { assert, assertAlmostEquals, assertEquals, assertRejects } from "@std/assert";
import { priceAt, priceIn } from "../../src/agents/prices.ts";
import { type Spent, totalSpent } from "../../src/evals/spent.ts";
import { evaluate, InputError } from "../../src/mod.ts";
import { CLI, ECHO_SKILL, ids, Project, SUITE, task, until } from "../support/project.ts";
import {
  failure,
  type Handler,
  ModelServer,
  reply,
  script,
  toolReply,
  verdict,
} from "../support/server.ts";

/** A reply of the test server has 7 tokens in and 3 out, so it costs a cent. */
const PRICE = ["--price", "m=1000,1000"];

/** A server that keeps its own count of what it was asked, and what it billed. */
function billing(handler: Handler = () => undefined) {
  const bill = { calls: 0, inputTokens: 0, outputTokens: 0 };
  const server = new ModelServer(async (call) => {
    bill.calls++;
    const answer = await handler(call) ?? (call.ids.length > 0 ? verdict(call.ids) : call.system);
    const response = answer instanceof Response
      ? answer
      : Array.isArray(answer)
      ? toolReply(call.path, answer)
      : reply(call.path, answer);
    const { usage } = await response.clone().json();
    bill.inputTokens += usage?.prompt_tokens ?? 0;
    bill.outputTokens += usage?.completion_tokens ?? 0;
    return response;
  });
  return Object.assign(server, {
    /** What it counted since it was last asked. */
    take(): Spent {
      const taken = { ...bill, costUsd: (bill.inputTokens + bill.outputTokens) / 1000 };
      Object.assign(bill, { calls: 0, inputTokens: 0, outputTokens: 0 });
      return taken;
    },
    priced: [...server.flags(), ...PRICE],
  });
}

function judgedSuite(project: Project, count = 4) {
  const judged = (id: string) => task(id, { expectedOutput: id });
  project.suite(ids(count).map(judged), { metrics: ["relevance"] });
}

Deno.test("spent is what the server counted: the judge, retries, extra trials and both sides", async () => {
  using project = new Project();
  judgedSuite(project);
  let calls = 0;
  await using server = billing(() => ++calls % 7 === 0 ? failure(503, "busy") : undefined);
  const first = (await project.eval(...server.priced, "--json")).exits(0).json;
  assertEquals(first.spent, server.take());
  assertEquals([first.spent.calls, first.spent.costUsd], [9, 0.08]);

  project.skill(ids(2));
  const second = (await project.eval(...server.priced, "--json")).exits(1).json;
  assert(second.gate.extraTrials > 0);
  assertEquals(second.spent, server.take());
  assertEquals(project.history().map(({ spent }) => spent), [first.spent, second.spent]);

  for (const args of [["blame", "demo"], ["eval", "demo", "--blame"]]) {
    assertEquals(
      (await project.run(...args, ...server.priced, "--json")).json.spent,
      server.take(),
    );
  }
  const sides = await project.eval(...server.priced, "--against", "none", "--json");
  assertEquals(sides.json.spent, server.take());
});

Deno.test("spent has every turn of the tool loop, and the replies that were of no use", async () => {
  using project = new Project(3);
  project.write("skills/demo/notes.md", "notes");
  project.skill(ids(3), "Read notes.md");
  await using server = billing(script([["list_files"]], ({ user, path }) => {
    if (user === "t1") return reply(path, "cut", "length");
    if (user === "t2") {
      return Response.json(
        {
          error: { message: "no" },
          usage: { prompt_tokens: 7, completion_tokens: 0 },
          choices: [{ message: { content: "" }, finish_reason: "error" }],
        },
      );
    }
  }));
  const { spent } = (await project.eval(...server.priced, "--json")).exits(3).json;
  assert(spent.calls >= 6);
  assertEquals(spent, server.take());
});

Deno.test("spent has the parts before --resume, even a trial that a kill cut short", async () => {
  using project = new Project();
  judgedSuite(project);
  const killed = Promise.withResolvers<undefined>();
  let calls = 0;
  await using server = billing(async () => {
    if (++calls !== 4) return undefined;
    await killed.promise;
    return failure(500, "gone");
  });
  const flags = [...server.priced, "--concurrency", "1"];
  const child = project.spawn([...CLI, "eval", "demo", ...flags]);
  await until(() => calls === 4);
  child.kill("SIGKILL");
  await child.output();
  killed.resolve(undefined);

  (await project.eval(...flags, "--resume", "--max-calls", "3")).exits(3);
  const { spent } = (await project.eval(...flags, "--resume", "--json")).exits(0).json;
  assertEquals(spent, server.take());
  assertEquals(project.history().at(-1).spent, spent);
});

Deno.test("each skill of --all has its own spent, and a dry run gives each a line", async () => {
  using project = new Project();
  project.write("skills/other/SKILL.md", "---\nname: other\n---\n[t0]\n");
  project.write("skills/other/evals/evals.json", {
    name: "main",
    metrics: [],
    tasks: [task("t0")],
  });
  await using server = billing();
  (await project.run("eval", "--all", ...server.priced)).exits(0)
    .says("Spent       5 calls, 50 tokens, $0.050\n");
  const other = JSON.parse(project.read(".agenthood/evals/history/other.jsonl"));
  assertEquals([project.history()[0].spent.costUsd, other.spent.costUsd], [0.04, 0.01]);

  (await project.run("eval", "--all", "--dry-run", "--repeat", "3", ...server.priced)).exits(0)
    .says(
      "4 tasks, 12 calls, about 120 tokens and $0.12\n",
      "1 task, 3 calls, about 30 tokens and $0.030\n",
      "15 model calls in all. Estimate: about 150 tokens and $0.15.",
    );
  const estimate = async (...flags: string[]) =>
    (await project.eval("--dry-run", "--json", ...flags)).exits(0).json.estimate;
  assertEquals(await estimate(...server.priced), { tokens: 40, costUsd: 0.04 });
  assertEquals(await estimate(...server.flags("anthropic")), null);
  assertEquals(server.take().calls, 5);

  const coverage = (await project.run("coverage", "demo", ...server.priced, "--json"))
    .says("about 24 to 72 trials, for about $0.24 to $0.72.");
  assertEquals(coverage.json.spent, server.take());
});

Deno.test("joined shards have spent what each did, and what their extra trials did", async () => {
  using project = new Project();
  await using server = billing();
  (await project.eval(...server.priced)).exits(0);
  server.take();
  project.skill(ids(2));
  for (const i of [1, 2]) {
    project.write(`${i}.json`, (await project.eval(...server.priced, "--shard", `${i}/2`)).stdout);
  }
  const record = (...flags: string[]) =>
    project.run("record", "demo", "1.json", "2.json", ...server.priced, "--json", ...flags);
  const { spent, gate } = (await record()).exits(1).json;
  assert(gate.extraTrials > 0);
  assertEquals(spent, server.take());
});

Deno.test("--max-cost is overshot by no more than the calls in flight", async () => {
  for (const concurrency of [1, 4]) {
    using project = new Project(30);
    await using server = billing();
    (await project.eval(...server.priced, "--max-cost", "0.1", "--concurrency", `${concurrency}`))
      .exits(3).says("$0.10 was reached");
    const { calls } = server.take();
    assert(calls >= 10 && calls < 10 + concurrency, `${calls} calls`);
  }
});

Deno.test("an unknown price is null, and --max-cost refuses it before any call", async () => {
  using project = new Project();
  await using server = billing();
  for (const agent of [server.flags(), ECHO_SKILL]) {
    (await project.eval(...agent, "--max-cost", "1")).exits(2).says("--max-cost cannot be kept");
  }
  (await project.eval(...server.flags(), "--price", "m=cheap")).exits(2).says("MODEL=IN,OUT");
  assertEquals(server.take().calls, 0);
  for (const agent of [server.flags(), ECHO_SKILL]) {
    assertEquals((await project.eval(...agent, "--json")).json.spent.costUsd, null);
  }

  project.write(".agenthood/config.json", { eval: { price: ["m=1000,1000"], maxCost: 1 } });
  (await project.eval(...server.flags())).exits(0).says("4 calls, 40 tokens, $0.040");
  judgedSuite(project);
  (await project.eval(...server.flags(), "--judge-model", "j")).exits(2).says("--price j=");
});

Deno.test("--max-cost stops at a reply that does not say what it used", async () => {
  using project = new Project();
  await using server = billing(() =>
    Response.json({ choices: [{ message: { content: "[t0]" }, finish_reason: "stop" }] })
  );
  const flags = [...server.priced, "--max-cost", "1", "--concurrency", "1", "--json"];
  const { spent } = (await project.eval(...flags)).exits(3).json;
  assertEquals([spent.calls, spent.costUsd], [1, null]);
});

Deno.test("an edit that doubles the tokens is mentioned", async () => {
  using project = new Project(1);
  await using server = billing(({ system }) =>
    Response.json({
      choices: [{ message: { content: system }, finish_reason: "stop" }],
      usage: { prompt_tokens: system.includes("wordy") ? 250 : 100 },
    })
  );
  await project.eval(...server.flags());
  project.skill(ids(1), "wordy");
  (await project.eval(...server.flags())).exits(0).says("2.5 times as many since the edit");
  assert(!(await project.eval(...server.flags())).output.includes("times as many"));
});

Deno.test("evaluate() takes a function's own cost, and stops at maxCost", async () => {
  using project = new Project();
  const options = {
    root: project.dir,
    skill: "demo",
    agent: () => ({ answer: "", usage: { inputTokens: 2, costUsd: 0.5 } }),
    concurrency: 1,
  };
  const { spent, exitCode } = await evaluate({ ...options, maxCost: 1 });
  assertEquals([exitCode, spent], [3, { calls: 2, inputTokens: 4, outputTokens: 0, costUsd: 1 }]);
  await assertRejects(() => evaluate({ ...options, maxCost: 0 }), InputError, "maxCost");
});

Deno.test("a listed price goes by the seller's address, and comes before the user's", async () => {
  const usage = { inputTokens: 1000, cachedTokens: 100, outputTokens: 100 };
  const own = { "gpt-4o": { input: 1, output: 2, cachedInput: 0 } };
  const at = async (url: string, prices?: typeof own) =>
    (await priceAt(new URL(url), "gpt-4o", prices))?.(usage);
  assertAlmostEquals((await at("https://api.openai.com/v1/responses", own))!, 0.003375);
  assertEquals(await at("http://localhost:11434/v1"), undefined);
  assertEquals(await at("https://gateway.example/v1"), undefined);
  assertAlmostEquals((await at("https://gateway.example/v1", own))!, 0.0011);
  assertAlmostEquals((await priceIn("opencode", "openai/gpt-4o"))!(usage), 0.003375);
  assertEquals(await priceIn("opencode", "ollama/gpt-4o"), undefined);
  const claude = (await priceIn("claude", "claude-sonnet-4-5"))!;
  assertAlmostEquals(claude({ ...usage, cacheWriteTokens: 900 }), 0.004905);
});

Deno.test("an agent CLI's own cost is taken, and is unknown once it times out", async () => {
  using project = new Project(2);
  const usage = { input_tokens: 7, output_tokens: 3 };
  const result = {
    type: "result",
    subtype: "success",
    is_error: false,
    result: "[t0]",
    usage,
    total_cost_usd: 0.25,
  };
  const answer = `echo '${JSON.stringify(result)}'`;
  project.program("claude", answer);
  const spent = async (...flags: string[]) =>
    (await project.eval("--agent", "claude", "--json", ...flags)).json.spent;
  assertEquals(await spent("--max-cost", "1"), {
    calls: 2,
    inputTokens: 14,
    outputTokens: 6,
    costUsd: 0.5,
  });
  project.program("claude", `grep -q t1 && exec sleep 60; ${answer}`);
  assertEquals((await spent("--timeout", "1")).costUsd, null);
});

Deno.test("several models each have their own spent, and share --max-cost", async () => {
  using project = new Project();
  judgedSuite(project);
  await using server = billing();
  const flags = [...server.priced, "--model", "n", "--price", "n=1000,1000", "--json"];
  const { results } = (await project.eval(...flags)).exits(0).json;
  const each: Spent[] = results.map(({ spent }: { spent: Spent }) => spent);
  assertEquals(each.map(({ calls }) => calls), [8, 8]);
  assertEquals(totalSpent(each), server.take());
  (await project.eval(...flags, "--max-cost", "0.1", "--concurrency", "1")).exits(3);
  assertEquals(server.take().calls, 10);
});

Deno.test("regrade and init --draft say what they spent", async () => {
  using project = new Project();
  project.suite(ids(4).map((id) => ({ id, input: id, expectedOutput: id })), {
    metrics: ["relevance"],
  });
  const cases = [{ id: "one", prompt: "Say it", contains: ["[t0]"] }];
  const draft = JSON.stringify({ cases, should_trigger: ["yes"], should_not_trigger: ["no"] });
  await using server = billing(({ user }) => user.startsWith("Draft") ? draft : undefined);
  (await project.eval(...server.priced)).exits(0);
  server.take();
  const regrade = (...flags: string[]) =>
    project.run("regrade", "demo", ...server.priced, ...flags);
  assertEquals((await regrade("--json")).exits(0).json.spent, server.take());
  (await regrade()).exits(0).says("Spent       4 calls, 40 tokens, $0.040");
  server.take();

  const init = (...flags: string[]) =>
    project.run("init", "demo", "--draft", ...server.priced, ...flags);
  assertEquals((await init("--json")).exits(0).json.spent, server.take());
  project.remove(SUITE);
  (await init()).exits(0).says("Spent       1 call, 10 tokens, $0.010");
});

Deno.test("a draft that fails says what it spent", async () => {
  using project = new Project();
  await using server = billing(() => "Sorry.");
  (await project.run("init", "demo", "--draft", ...server.priced)).exits(3)
    .says("nothing was written", "Spent       2 calls, 20 tokens, $0.020");
});

Deno.test("a dry run prices each side of --against at its own mean", async () => {
  using project = new Project();
  // Each trial takes 3 tokens out, and 7, 17 or 97 in.
  await using server = billing(async ({ path, system }) => {
    const body = await reply(path, system || "none").json();
    body.usage.prompt_tokens = !system ? 7 : system.includes("long") ? 97 : 17;
    return Response.json(body);
  });
  const dryRun = async (against: string) =>
    (await project.eval("--dry-run", "--json", "--against", against, ...server.priced)).exits(0)
      .json;
  await project.commit();
  (await project.eval(...server.priced)).exits(0);
  project.skill(ids(4), "long");
  (await project.eval(...server.priced)).exits(0);
  assertEquals((await dryRun("HEAD")).estimate, { tokens: 480, costUsd: 0.48 });

  const guess = await dryRun("none");
  assertEquals([guess.estimate.tokens, guess.notes.length], [800, 1]);
  (await project.eval("--against", "none", ...server.priced)).exits(0);
  const known = await dryRun("none");
  assertEquals([known.estimate, known.notes], [{ tokens: 440, costUsd: 0.44 }, []]);
});
