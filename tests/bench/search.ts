// Measures how often `blame` and `coverage` are right, and the trials that they spend.
// Usage: deno task bench:search [--draws N] [--seed N]
import { parseArgs } from "@std/cli/parse-args";
import { seeded } from "../../src/support/random.ts";
import { BLAME, type Case, COVERAGE, measure, SPREAD } from "./searches.ts";
import { printTable } from "./table.ts";

const flags = parseArgs(Deno.args);
const draws = Number(flags.draws ?? 500);

type Share = Exclude<keyof Awaited<ReturnType<typeof measure>>, "trials">;

async function report(title: string, cases: Record<string, Case>, columns: Record<string, Share>) {
  const rows: string[][] = [];
  for (const [name, test] of Object.entries(cases)) {
    const figures = await measure(test, draws, seeded(Number(flags.seed ?? 1)));
    const shares = Object.values(columns).map((share) => `${figures[share].toFixed(1)}%`);
    rows.push([name, ...shares, figures.trials.toFixed(1)]);
  }
  printTable([title, ...Object.keys(columns), "Trials"], rows);
}

console.log(`${draws} draws a case\n`);
await report("Blame", BLAME, {
  "Right": "exact",
  "Names a wrong hunk": "wrong",
  "Cannot tell": "unclear",
});
await report("Harm that is spread", SPREAD, {
  "Cannot tell": "unclear",
  "Names a wrong hunk": "wrong",
});
await report("Coverage", COVERAGE, {
  "Needed sections found": "guiltyFound",
  "Others called guarded": "innocentNamed",
});
