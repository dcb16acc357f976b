// Measures how often a real model passes each task of the example, for `deno task bench:gate`.
// Usage: deno run -A tests/model/rates.ts [--repeat N] [MODEL]
import { parseArgs } from "@std/cli/parse-args";
import { suitesIn } from "../bench/worlds.ts";
import { repoPath } from "../support/project.ts";
import { EXAMPLE, ExampleProject } from "./example.ts";
import { startServer } from "./server.ts";

const flags = parseArgs(Deno.args, { string: ["repeat", "_"] });
await using server = await startServer({ repository: flags._[0]?.toString() });
using project = new ExampleProject(server);

const outcome = await project.evaluate("--repeat", `${flags.repeat ?? 30}`, "--json");
const system = `${server.model}/${EXAMPLE}`;
const rows = ["system,task,trial,pass"];
for (const { id, passes, trials } of outcome.exits(0).json.report.tasks) {
  console.log(`${id}: ${passes} of ${trials}`);
  // The report counts a task's passes, so `trial` numbers the rows and is not the order they ran in.
  for (let i = 0; i < trials; i++) rows.push(`${system},${id},${i + 1},${Number(i < passes)}`);
}

// The benchmark reads the file before it is stored, so that one it would refuse is not.
project.write("rates.csv", `${rows.join("\n")}\n`);
suitesIn(project.path("rates.csv"));
const path = repoPath(`tests/bench/rates/${server.model}.csv`);
Deno.mkdirSync(repoPath("tests/bench/rates"), { recursive: true });
Deno.copyFileSync(project.path("rates.csv"), path);
console.log(`Wrote ${path}`);
