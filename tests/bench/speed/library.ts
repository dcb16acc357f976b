// What a program does with the library. The argument names the job.
import { detectConvergence, detectRegression, evaluate, RunHistory } from "../../../src/mod.ts";

const history = new RunHistory("demo");

const JOBS: Record<string, () => void | Promise<void>> = {
  load() {
    const runs = history.loadForSuite("evals");
    console.log(detectRegression(runs), detectConvergence(runs));
  },
  append() {
    history.append({
      version: "1",
      timestamp: new Date().toISOString(),
      member: "demo",
      suiteName: "other",
      passRate: 1,
      aggregate: {},
      taskCount: 1,
      durationMs: 1,
    });
  },
  async evaluate() {
    const agent = { provider: "openai", model: "m", baseUrl: Deno.args[1] } as const;
    Deno.exit((await evaluate({ skill: "demo", agent })).exitCode);
  },
};

await JOBS[Deno.args[0]]();
