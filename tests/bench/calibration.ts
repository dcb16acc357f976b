// Measures how often the gate and the trend are right, beside simpler rules.
// Usage: deno task bench:gate [--histories N] [--seed N] [--cells] [RATES.csv...]
import { parseArgs } from "@std/cli/parse-args";
import {
  computeVariance,
  detectConvergence,
  detectRegression,
} from "../../src/evals/convergence.ts";
import type { Confirm } from "../../src/verdict/gate/gate.ts";
import { detectTrend } from "../../src/verdict/trend.ts";
import { mean } from "../../src/support/numbers.ts";
import { seeded } from "../support/random.ts";
import { Simulation } from "../support/simulation.ts";
import { drawSuite, ratesFromCsv, type RateSource, SYNTHETIC } from "./rates.ts";
import { printTable } from "./table.ts";

const flags = parseArgs(Deno.args, { boolean: ["cells"], string: ["_"] });
const histories = Number(flags.histories ?? 3000);
const random = seeded(Number(flags.seed ?? 1));
const sources = [SYNTHETIC, ...flags._.flatMap((path) => ratesFromCsv(String(path)))];

interface Case {
  name: string;
  sizes: [tasks: number, broken: number][];
  /** Whether the skill's text differs in the run under test. */
  edited: boolean;
  /** The share of its pass rate that the whole suite loses, spread evenly. */
  shallow?: number;
  confirm?: Confirm;
  /** Whether the earlier runs went through the gate too, with no false alarm accepted. */
  gated?: boolean;
}

const SMALL: Case["sizes"] = [[4, 0], [5, 0]];
const LARGE: Case["sizes"] = [[10, 0], [20, 0], [50, 0]];
const BREAKS: Case["sizes"] = [[4, 1], [10, 3], [20, 4]];
const CASES: Case[] = [
  { name: "no change, 4 or 5 tasks", sizes: SMALL, edited: false },
  { name: "no change, 10 to 50 tasks", sizes: LARGE, edited: false },
  { name: "no change, every run gated, 4 or 5 tasks", sizes: SMALL, edited: false, gated: true },
  { name: "no change, every run gated, 10 to 50 tasks", sizes: LARGE, edited: false, gated: true },
  { name: "harmless edit, 4 or 5 tasks", sizes: SMALL, edited: true },
  { name: "harmless edit, 10 to 50 tasks", sizes: LARGE, edited: true },
  { name: "edit breaks 1 of 4, 3 of 10, 4 of 20", sizes: BREAKS, edited: true },
  { name: "model breaks the same", sizes: BREAKS, edited: false },
  {
    name: "edit breaks 1 of 20, `--confirm always`",
    sizes: [[20, 1]],
    edited: true,
    confirm: "always",
  },
  {
    name: "edit costs 15 points over 20 or 50 tasks",
    sizes: [[20, 0], [50, 0]],
    edited: true,
    shallow: 0.15,
  },
];

/** One-sided Student's t at 0.95, for two samples of 3 and of 5. */
const T_95: Record<number, number> = { 3: 2.132, 5: 1.86 };

function tTestFails(repeats: number, before: number[], after: number[]): boolean {
  const sample = (rates: number[]) =>
    Array.from({ length: repeats }, () => mean(rates.map((rate) => Number(random() < rate))));
  const [a, b] = [sample(before), sample(after)];
  const error = Math.sqrt((computeVariance(a) + computeVariance(b)) / (repeats - 1));
  return mean(a) - mean(b) > T_95[repeats] * error + 1e-12;
}

/** The share of histories that each rule fails, and the gate's mean extra trials. */
async function measure(
  test: Case,
  [tasks, broken]: Case["sizes"][0],
  source: RateSource,
  earlier: number,
) {
  const totals = [0, 0, 0, 0, 0];
  for (let i = 0; i < histories; i++) {
    const before = drawSuite(source, random, tasks, broken);
    const kept = Math.max(0, 1 - (test.shallow ?? 0) / (mean(before) || 1));
    const after = before.map((rate, task) => task < broken ? 0 : rate * kept);
    const simulation = new Simulation(random);
    simulation.versions.set("old", before);
    for (let run = 0; run < earlier; run++) {
      if (test.gated) await simulation.evaluate("old");
      else simulation.remember("old");
    }
    const hash = test.edited ? "new" : "old";
    simulation.versions.set(hash, after);
    const gate = await simulation.evaluate(hash, test.confirm);
    [
      detectRegression(simulation.history).isRegression,
      tTestFails(3, before, after),
      tTestFails(5, before, after),
      gate.verdict === "regression",
      gate.extraTrials,
    ].forEach((value, column) => totals[column] += Number(value));
  }
  return totals.map((total, column) => total / histories * (column < 4 ? 100 : 1));
}

function range(values: number[], unit: string): string {
  const [low, high] = [Math.min(...values), Math.max(...values)].map((value) => value.toFixed(1));
  return (low === high ? low : `${low}–${high}`) + unit;
}

const rows: string[][] = [];
for (const test of CASES) {
  const cells: { name: string; figures: number[] }[] = [];
  for (const size of test.sizes) {
    for (const source of sources) {
      for (const earlier of [4, 19]) {
        const name = `${test.name}: ${size[0]} tasks, ${source.name}, ${earlier} runs`;
        cells.push({ name, figures: await measure(test, size, source, earlier) });
      }
    }
  }
  for (const group of flags.cells ? cells.map((cell) => [cell]) : [cells]) {
    const columns = group[0].figures.map((_, i) =>
      range(group.map((cell) => cell.figures[i]), i < 4 ? "%" : "")
    );
    rows.push([flags.cells ? group[0].name : test.name, ...columns]);
  }
}
console.log(
  `Runs that exit 1: ${histories} histories a cell, on ${
    sources.map(({ name }) => name).join(", ")
  }\n`,
);
printTable(["Case", "Rule alone", "t-test, 3", "t-test, 5", "The gate", "Extra trials"], rows);

/** The share of ten-version histories in which each rule says "stop" at least once. */
function stops(source: RateSource, tasks: number, gain: number): number[] {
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
