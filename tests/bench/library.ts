// What a program does with the library: load and detect, or append.
import { detectConvergence, detectRegression, RunHistory } from "../../src/mod.ts";

const history = new RunHistory("demo");
if (Deno.args[0] === "append") {
  const timestamp = new Date().toISOString();
  history.append({
    version: "1",
    timestamp,
    member: "demo",
    suiteName: "other",
    passRate: 1,
    aggregate: {},
    taskCount: 1,
    durationMs: 1,
  });
} else {
  const runs = history.loadForSuite("evals");
  console.log(detectRegression(runs), detectConvergence(runs));
}
