import { assert, assertEquals } from "@std/assert";
import {
  ECHO_SKILL,
  HISTORY,
  ids,
  plainRecord,
  Project,
  SKILL,
  SUITE,
  task,
} from "../support/project.ts";
import { seeded } from "../../src/support/random.ts";
import { failure, ModelServer } from "../support/server.ts";
import { linuxTest } from "../support/systems.ts";

const judged = (count: number) =>
  ids(count).map((id) => ({ id, prompt: id, assertions: ["is kind"] }));

/** A reply whose connection is lost, or stalls, in mid-body. */
function halfSent(then: "reset" | "stall"): Response {
  return new Response(
    new ReadableStream({
      start: (controller) => controller.enqueue(new TextEncoder().encode('{"choices": [')),
      pull: (controller) => then === "reset" ? controller.error("reset") : new Promise(() => {}),
    }),
  );
}

Deno.test("a server that fails 30% of calls never lowers the score", async () => {
  using project = new Project();
  project.write(SUITE, judged(20));
  const random = seeded(7);
  const faults = [
    () => failure(429, "slow down"),
    () => failure(500, "oops"),
    () => halfSent("reset"),
    () =>
      Response.json({
        error: { code: 502, message: "upstream" },
        choices: [{ message: { content: "" } }],
      }, { headers: { "retry-after": "0" } }),
  ];
  await using server = new ModelServer(() =>
    random() < 0.3 ? faults[Math.floor(random() * 4)]() : undefined
  );
  const { code, json: { record } } = await project.eval(
    ...server.flags(),
    "--json",
    "--concurrency",
    "20",
  );
  assertEquals([record.passRate, code], [1, record.incomplete ? 3 : 0]);
  assert(server.calls.length > 45);
});

Deno.test("a judge that gives a mark or prose is asked once more, and then is an error", async () => {
  using project = new Project();
  project.write(SUITE, judged(1));
  for (const reply of ["8/10", "A fine answer."]) {
    await using server = new ModelServer(() => reply);
    assertEquals(
      (await project.eval(...server.flags(), "--json")).exits(3).json.record
        .passRate,
      -1,
    );
    assertEquals(server.calls.length, 3);
  }
});

Deno.test("Retry-After holds back every worker", async () => {
  using project = new Project(8);
  const times: number[] = [];
  await using server = new ModelServer(async () => {
    if (times.push(Date.now()) === 1) return failure(429, "slow down", { "retry-after": "1" });
    // The other worker is still in its first call when the refusal arrives.
    if (times.length === 2) {
      await new Promise((resolve) => setTimeout(resolve, 700));
    }
  });
  (await project.eval(...server.flags(), "--concurrency", "2")).exits(0);
  assert(times.slice(2).every((time) => time >= times[0] + 990));
});

Deno.test("retries are bounded, and an error that cannot pass is not retried", async () => {
  using project = new Project(1);
  const cases = [
    [5, () => failure(529, "overloaded")],
    [1, () => failure(400, "too long")],
    [1, () => failure(429, "Request too large for m on tokens per min")],
    [1, () => failure(501, "not implemented")],
    [1, () => failure(500, "no use", { "x-should-retry": "false" })],
    [
      1,
      () => Response.json({ choices: [{ message: { content: "[t0]" }, finish_reason: "length" }] }),
    ],
    [1, () => halfSent("stall")],
    [1, () => "x".repeat(9 << 20)],
  ] as const;
  for (const [calls, handler] of cases) {
    await using server = new ModelServer(handler);
    (await project.eval(...server.flags(), "--timeout", "2")).exits(3);
    assertEquals(server.calls.length, calls, `${handler}`);
  }
});

Deno.test("no credit, a spend cap, an unknown model or a long wait stops the run at once", async () => {
  using project = new Project(20);
  const refusals = [
    () =>
      Response.json({ error: { type: "insufficient_quota", message: "quota" } }, { status: 429 }),
    () => failure(402, "credit"),
    () => failure(400, "You have reached your specified workspace API usage limits."),
    () => {
      const details = [{ violations: [{ quotaId: "RequestsPerDay" }] }, { retryDelay: "1s" }];
      return Response.json([{ error: { code: 429, details } }], { status: 429 });
    },
    () => failure(404, "no such model"),
    () => Response.json([{ error: { code: 400, message: "API key not valid" } }], { status: 400 }),
    () => failure(429, "tomorrow", { "retry-after": new Date(Date.now() + 864e5).toUTCString() }),
  ];
  for (const handler of refusals) {
    await using server = new ModelServer(handler);
    (await project.eval(...server.flags(), "--concurrency", "1")).exits(3).says(
      "The run was stopped",
    );
    assertEquals(server.calls.length, 1);
  }
});

Deno.test("an empty answer or a refusal is graded", async () => {
  using project = new Project(2);
  await using server = new ModelServer(({ user }) =>
    Response.json({
      choices: [{ message: { content: null, refusal: user === "t0" ? "No [t0]" : null } }],
    })
  );
  assertEquals(
    (await project.eval(...server.flags(), "--json")).exits(0).json.record
      .passRate,
    0.5,
  );
});

Deno.test("--max-calls counts the judge's calls and retries", async () => {
  using project = new Project();
  project.write(SUITE, judged(10));
  let calls = 0;
  await using server = new ModelServer(() => ++calls === 2 ? failure(500, "oops") : undefined);
  (await project.eval(...server.flags(), "--max-calls", "7")).exits(3).says("--max-calls");
  assertEquals(calls, 7);
});

linuxTest("a disk that takes no more exits 3, with the results still printed", async () => {
  using project = new Project();
  project.seed();
  project.remove(HISTORY);
  Deno.symlinkSync("/dev/full", project.path(HISTORY));
  (await project.eval(...ECHO_SKILL)).exits(3).says(
    "100.0% (4 of 4 tasks)",
    "could not be recorded",
    "No space left",
  );
  project.remove(".agenthood/evals");
  project.write(".agenthood/evals", "a file, where a folder should be");
  (await project.eval(...ECHO_SKILL)).exits(3).says("100.0% (4 of 4 tasks)");
  (await project.shell(`"$@" eval demo --no-record --command true > /dev/full`))
    .exits(3);
});

Deno.test("a reader that stops early is no error, and a slow one gets everything", async () => {
  using project = new Project();
  project.seed(...Array(5000).fill(plainRecord(1)));
  const head = (await project.shell('set -o pipefail; "$@" eval demo --history | head -1'))
    .exits(0);
  assertEquals([head.stdout.split("\n").length, head.stderr], [2, ""]);
  project.write("big", `[t0] [t1] [t2] [t3] ${"語".repeat(500_000)}`);
  const slow = (await project.shell(
    '"$@" eval demo --command "cat big" --json | { sleep 1; dd bs=1k 2>/dev/null; }',
  )).exits(0);
  assertEquals(slow.json.report.tasks[3].output, project.read("big"));
});

Deno.test("input over a limit is refused clearly, under a cap on memory", async () => {
  using project = new Project();
  project.env.DENO_V8_FLAGS = "--max-old-space-size=256";
  project.suite([{
    input: `${"a".repeat(40)}!`,
    assertions: [{ type: "regex", target: "^(a+)+$" }],
  }]);
  (await project.eval("--command", "cat")).exits(3).says("limit of 1000 ms");
  project.suite([task("t0")]);
  (await project.eval("--command", "yes")).exits(3).says("limit of 8 MiB");
  project.write(HISTORY, `${"x".repeat(40 << 20)}\n${JSON.stringify(plainRecord(1))}\n`);
  (await project.eval("--history")).exits(0).says("1 malformed line: 1", "100.0%");
  project.remove(HISTORY);

  for (const depth of [70, 100_000]) {
    project.write(SUITE, "[".repeat(depth) + "]".repeat(depth));
    (await project.eval(...ECHO_SKILL)).exits(2).says("limit of 64 levels");
  }
  for (const path of [SUITE, SKILL]) {
    Deno.truncateSync(project.path(path), 33 << 20);
    (await project.eval(...ECHO_SKILL)).exits(2).says(path, "32 MiB");
  }
});
