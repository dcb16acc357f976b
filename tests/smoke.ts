// Checks a built binary: two evals in an empty environment, and the history that they leave.
// Usage: SKILLTRACK_BIN=dist/skilltrack deno run -A tests/smoke.ts
import { assertEquals, assertMatch } from "@std/assert";
import { Project, task } from "./support/project.ts";
import { ModelServer } from "./support/server.ts";
import { SYSTEM_ENV } from "./support/systems.ts";

if (!Deno.env.has("SKILLTRACK_BIN")) throw new Error("Set SKILLTRACK_BIN to the binary to check");

using project = new Project();
await using server = new ModelServer();
project.env = Deno.build.os === "windows" ? { ...SYSTEM_ENV } : {};
project.suite([task("t0"), {
  id: "t1",
  input: "t1",
  assertions: [{ type: "regex", target: "t1+" }, { type: "semantic", target: "kind" }],
}]);

(await project.eval(...server.flags())).exits(0);
(await project.eval(
  "--command",
  "echo [t0]",
  ...server.flags().map((arg) => arg.replace("--", "--judge-")),
)).exits(1);

const lines = project.history();
assertEquals(
  lines.map((
    { member, suiteName, taskCount, passRate, verdict },
  ) => [member, suiteName, taskCount, passRate, verdict]),
  [["demo", "main", 2, 1, "first-run"], ["demo", "main", 2, 0.5, "regression"]],
);
const stored = project.files(".agenthood/evals/snapshots/local/files");
assertMatch(stored.map((path) => project.read(path)).join(""), /\[t1\]/);
console.log("The binary ran two evals and recorded both.");
