// Measures how often the gate and the trend are right, and what the gate spends.
// Usage: deno task bench:gate [--histories N] [--seed N] [--only TEXT] [--cells] [RATES.csv...]
import { parseArgs } from "@std/cli/parse-args";
import { detectConvergence } from "../../src/evals/convergence.ts";
import { mean } from "../../src/support/numbers.ts";
import { detectTrend } from "../../src/verdict/trend.ts";
import { repoPath } from "../support/project.ts";
import { seeded } from "../support/random.ts";
import { Simulation } from "../support/simulation.ts";
import { type Case, GAINS, HARMFUL, HARMLESS, measure, playOut } from "./cases.ts";
import { drawSuite, ratesFromCsv, type RateSource, STEADY, SYNTHETIC } from "./rates.ts";
import { printTable } from "./table.ts";

const flags = parseArgs(Deno.args, { boolean: ["cells"], string: ["_", "only"] });
const histories = Number(flags.histories ?? 1000);
const seed = Number(flags.seed ?? 1);
const files = [repoPath("tests/bench/rates/smollm2-360m-instruct.csv"), ...flags._.map(String)];
const sources = [SYNTHETIC, STEADY, ...files.flatMap(ratesFromCsv)];
const isWanted = (name: string) => name.includes(String(flags.only ?? ""));

type Figures = Awaited<ReturnType<typeof measure>>;

function range(values: number[], unit: string): string {
  const [low, high] = [Math.min(...values), Math.max(...values)].map((value) => value.toFixed(1));
  return (low === high ? low : `${low}–${high}`) + unit;
}

/** A table with two rows a case: from one earlier run, and from 4 or 19. */
async function report(
  title: string,
  cases: Case[],
  columns: Partial<Record<keyof Figures, string>>,
) {
  const keys = Object.keys(columns) as (keyof Figures)[];
  const rows: string[][] = [];
  const add = (name: string, earlier: number[], cells: Figures[]) =>
    rows.push([
      name,
      earlier.join(", "),
      ...keys.map((key) =>
        range(cells.map((cell) => cell[key]), /rials|waves/.test(key) ? "" : "%")
      ),
    ]);
  for (const test of cases.filter(({ name }) => isWanted(`${title}: ${name}`))) {
    for (const earlier of test.gated ? [[4, 19]] : [[1], [4, 19]]) {
      const cells: Figures[] = [];
      for (const size of test.sizes) {
        for (const source of sources) {
          for (const runs of earlier) {
            const random = seeded(seed);
            // Every run of a gated history costs a weighing.
            const count = Math.ceil(histories / (test.gated ? Math.sqrt(runs) : 1));
            cells.push(await measure(test, count, () => playOut(test, size, source, runs, random)));
            if (flags.cells) {
              add(`${test.name}: ${size[0]} tasks, ${source.name}`, [runs], cells.slice(-1));
            }
          }
        }
      }
      add(test.name, earlier, cells);
    }
  }
  if (rows.length === 0) return;
  console.log(`${title}
`);
  printTable(["Case", "Earlier runs", ...Object.values(columns)], rows);
}

console.log(`${histories} histories a cell, on ${sources.map(({ name }) => name).join(", ")}
`);
await report("False alarms", HARMLESS, {
  alarms: "Rule alone",
  fails: "Exit 1",
  trials: "Extra trials",
});
await report("Regressions", HARMFUL, {
  alarms: "Alarms",
  caught: "Of those, exit 1",
  cause: "Cause named",
  alarmTrials: "Trials an alarm",
  trials: "Trials a run",
  waves: "Waves",
});
await report("Gains", GAINS, { gains: "Confirmed", trials: "Extra trials" });
if (!isWanted("The trend")) Deno.exit();

/** The share of ten-version histories in which each rule says "stop" at least once. */
function stops(source: RateSource, tasks: number, gain: number): number[] {
  const random = seeded(seed);
  const totals = [0, 0];
  for (let i = 0; i < histories; i++) {
    const simulation = new Simulation(random);
    // Early versions lack part of what the last one passes, a task at a time.
    let last: number[];
    do last = drawSuite(source, random, tasks); while (mean(last) < 9 * gain);
    const said = [false, false];
    for (let version = 0; version < 10; version++) {
      let lacking = (9 - version) * gain * tasks;
      simulation.versions.set(
        `${version}`,
        last.map((rate) => {
          const lost = Math.min(rate, lacking);
          lacking -= lost;
          return rate - lost;
        }),
      );
      simulation.remember(`${version}`);
      said[0] ||= detectConvergence(simulation.history).converged;
      said[1] ||= ["plateau", "ceiling"].includes(detectTrend(simulation.history).verdict);
    }
    said.forEach((stop, rule) => totals[rule] += Number(stop) * 100 / histories);
  }
  return totals;
}

console.log("Histories of ten versions in which the rule says to stop\n");
printTable(
  ["Case", "Variance rule", "The trend"],
  [0.05, 0].flatMap((gain) =>
    [4, 10, 20, 50].map((tasks) => {
      const cells = sources.map((source) => stops(source, tasks, gain));
      const name = `${gain ? "5 points gained a version" : "flat"}, ${tasks} tasks`;
      return [name, ...[0, 1].map((rule) => range(cells.map((cell) => cell[rule]), "%"))];
    })
  ),
);
