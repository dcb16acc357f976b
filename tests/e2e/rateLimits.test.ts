import { assert, assertEquals } from "@std/assert";
import { outcomeOf, Project, repoPath, repoUrl } from "../support/project.ts";
import { failure, ModelServer } from "../support/server.ts";

/** A minute, on the clock that `evalFast` gives the CLI. */
const MINUTE_MS = 1000;

function evalFast(project: Project, ...args: string[]) {
  const clock = ["--preload", repoUrl("tests/support/fastClock.ts")];
  const cli = [Deno.execPath(), "run", "-A", "--quiet", ...clock, repoPath("main.ts")];
  return outcomeOf(project.spawn([...cli, "eval", "demo", "--timeout", "3600", ...args]));
}

function geminiLimit(seconds: number): Response {
  const details = [{ "@type": "google.rpc.RetryInfo", retryDelay: `${seconds}s` }];
  return Response.json([{ error: { code: 429, message: "quota", details } }], { status: 429 });
}

const limits = [
  ["is in retryDelay", false, (ms: number) => geminiLimit(Math.floor(ms / MINUTE_MS * 60))],
  ["is not given", false, () => failure(429, "slow down", {})],
  ["is not given, and refused calls count", true, () => failure(429, "slow down", {})],
] as const;

for (const [wait, countsRefused, refuse] of limits) {
  Deno.test(`at 5 requests a minute, 20 tasks are all judged: the wait ${wait}`, async () => {
    using project = new Project(20);
    let times: number[] = [];
    await using server = new ModelServer(() => {
      const now = Date.now();
      times = times.filter((time) => time > now - MINUTE_MS);
      const isOver = times.length >= 5;
      if (!isOver || countsRefused) times.push(now);
      if (isOver) return refuse(times[0] + MINUTE_MS - now);
    });
    const { record } = (await evalFast(project, ...server.flags("gemini"), "--json")).exits(0).json;
    assertEquals([record.passRate, record.taskCount], [1, 20]);
  });
}

Deno.test("a limit that never lifts stops the run", async () => {
  using project = new Project(20);
  await using server = new ModelServer(() => failure(429, "slow down", {}));
  (await evalFast(project, ...server.flags())).exits(3).says("was stopped", "check your quota");
  assert(server.calls.length < 20);
});

Deno.test("the wait in retryDelay is kept, and is neither agent time nor a timeout", async () => {
  using project = new Project(1);
  const times: number[] = [];
  await using server = new ModelServer(() =>
    times.push(Date.now()) === 1 ? geminiLimit(4) : undefined
  );
  const { report } = (await project.eval(...server.flags("gemini"), "--timeout", "3", "--json"))
    .exits(0).json;
  assert(times[1] - times[0] >= 3990);
  assert(report.tasks[0].durationMs <= 3000, JSON.stringify(report.tasks[0]));
});
