// Measures how often `blame` and `coverage` are right, and the trials that they spend.
// Usage: deno task bench:search [--draws N] [--seed N]
import { parseArgs } from "@std/cli/parse-args";
import { seeded } from "../support/random.ts";
import { BLAME, COVERAGE, measure } from "./searches.ts";
import { printTable } from "./table.ts";

const flags = parseArgs(Deno.args);
const draws = Number(flags.draws ?? 2000);
const percent = (share: number) => `${share.toFixed(1)}%`;

const [blame, coverage]: string[][][] = [[], []];
for (const test of [...BLAME, ...COVERAGE]) {
  const figures = await measure(test, draws, seeded(Number(flags.seed ?? 1)));
  const isBlame = BLAME.includes(test);
  const shares = isBlame
    ? [figures.exact, figures.wrong]
    : [figures.guiltyFound, figures.innocentNamed];
  (isBlame ? blame : coverage).push([test.name, ...shares.map(percent), figures.trials.toFixed(1)]);
}
console.log(`${draws} draws a case\n`);
printTable(["Blame", "Right", "Names a wrong hunk", "Trials"], blame);
printTable(["Coverage", "Needed sections found", "Others called guarded", "Trials"], coverage);
