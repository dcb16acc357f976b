// Measures how often the gate and the trend are right, and what the gate spends.
// Usage: deno task bench:gate [--histories N] [--seed N] [--only TEXT] [--cells] [RATES.csv...]
import { parseArgs } from "@std/cli/parse-args";
import { detectConvergence } from "../../src/evals/convergence.ts";
import { mean } from "../../src/support/numbers.ts";
import { seeded } from "../../src/support/random.ts";
import { ErrorBudget } from "../../src/verdict/gate/stake.ts";
import { detectTrend } from "../../src/verdict/status.ts";
import { repoPath } from "../support/project.ts";
import { Simulation } from "../support/simulation.ts";
import { lifeAfterLuck, lifeWithBreaks, runsToCatch } from "./lives.ts";
import { printTable } from "./table.ts";
import {
  COINS,
  type Edit,
  EDITS,
  figuresOf,
  HARD_SUITES,
  measure,
  MIXED,
  playOut,
  PROSE,
  STEADY,
  type Suite,
  suitesIn,
  times,
} from "./worlds.ts";

const flags = parseArgs(Deno.args, { boolean: ["cells"], string: ["_", "only"] });
const histories = Number(flags.histories ?? 1000);
const seed = Number(flags.seed ?? 1);
const OWN_RATES = ["smollm2-360m-instruct.csv", "smollm2-1.7b-edits.csv"];
const real = [...OWN_RATES.map((name) => repoPath(`tests/bench/rates/${name}`)), ...flags._]
  .flatMap((path) => suitesIn(String(path)));
const isWanted = (title: string) => title.includes(String(flags.only ?? ""));

type Figures = ReturnType<typeof figuresOf>;

function range(values: number[], digits = 1, unit = ""): string {
  const [low, high] = [Math.min(...values), Math.max(...values)].map((n) => n.toFixed(digits));
  return (low === high ? low : `${low}–${high}`) + unit;
}

const COLUMNS = ["Exit 1", "Exit 3", "Extra trials", "Waves"];
const columnsOf = (cells: Figures[], digits = 0) => [
  range(cells.map(({ fails }) => fails), 1, "%"),
  range(cells.map(({ undecided }) => undecided), 1, "%"),
  range(cells.map(({ trials }) => trials), digits),
  range(cells.map(({ waves }) => waves), digits),
];

async function repeat<T>(count: number, play: (random: () => number) => Promise<T>): Promise<T[]> {
  const [results, random] = [[] as T[], seeded(seed)];
  for (let i = 0; i < count; i++) results.push(await play(random));
  return results;
}

/** A row for each edit and each group of suites, over every size and number of earlier runs. */
async function grid(
  title: string,
  groups: Record<string, Suite[]>,
  sizes: number[],
  count: number,
) {
  if (!isWanted(title)) return;
  const rows: string[][] = [];
  for (const edit of Object.values(EDITS) as Edit[]) {
    for (const [name, suites] of Object.entries(groups)) {
      const cells: Figures[] = [];
      for (const suite of suites) {
        for (const tasks of sizes) {
          for (const earlier of edit.isUnchanged ? [1, 5] : [0, 1, 5]) {
            const random = seeded(seed + 1000 * tasks + 100 * earlier);
            cells.push(
              await measure(count, () => playOut({ suite, edit, tasks, earlier }, random)),
            );
            const cell = `${suite.name}, ${tasks} tasks, ${earlier} earlier`;
            if (flags.cells) rows.push([edit.name, cell, ...columnsOf(cells.slice(-1), 1)]);
          }
        }
      }
      rows.push([edit.name, name, ...columnsOf(cells)]);
    }
  }
  console.log(`${title}: ${sizes.join(", ")} tasks, ${count} histories a cell\n`);
  printTable(["Edit", "Suites", ...COLUMNS], rows);
}

const PLAIN = { "steady": [STEADY], "mixed": [MIXED], "prose": [PROSE], "coins": [COINS] };
await grid("Usual suites", PLAIN, [4, 10, 20], histories);
await grid("Harder suites", { harder: HARD_SUITES, real }, [3, 4, 20], Math.ceil(histories / 2));
await grid("Other sizes", PLAIN, [3, 50, 200], Math.ceil(histories / 10));

if (isWanted("Lives")) {
  const count = Math.ceil(histories / 5);
  const rows: string[][] = [];
  const caught: string[][] = [];
  for (const suite of [PROSE, MIXED]) {
    const add = (name: string, outcomes: Parameters<typeof figuresOf>[0]) =>
      rows.push([suite.name, name, ...columnsOf([figuresOf(outcomes)], 1)]);
    const lives = await repeat(count, (random) => lifeWithBreaks(suite, 4, random));
    add("harmless", lives.flatMap(({ harmless }) => harmless));
    add("a check is broken", lives.flatMap(({ breaks }) => breaks));
    for (const isLucky of [false, true]) {
      const lives = await repeat(count, (random) => lifeAfterLuck(suite, 4, random, isLucky));
      add(`harmless, after ${isLucky ? "a lucky 100%" : "an ordinary run"}`, lives.flat());
    }
    for (const goesOn of [false, true]) {
      const runs = await repeat(2 * count, (random) => runsToCatch(suite, 4, random, goesOn));
      const within = (most: number) =>
        range([100 * mean(runs.map((run = 99) => +(run <= most)))], 1, "%");
      caught.push([
        suite.name,
        goesOn ? "harmless edits" : "the same version",
        within(1),
        within(10),
      ]);
    }
  }
  console.log(`Lives: ${count} of 30 gated edits, to 4 tasks\n`);
  printTable(["Suite", "Edits", ...COLUMNS], rows);
  printTable(["Suite", "After a fall from 0.97 to 0.4", "Caught at once", "In ten runs"], caught);
}

if (isWanted("Pull requests")) {
  const count = Math.ceil(histories / 2);
  const rows: string[][] = [];
  for (const suite of [PROSE, COINS]) {
    const requests = await repeat(count, (random) => {
      const budget = new ErrorBudget();
      return Promise.all(times(40, () => {
        const simulation = new Simulation(random);
        const rates = times(4, () => suite.task(random));
        simulation.versions.set("old", rates).set("new", rates);
        return simulation.evaluate("new", { base: "old", membership: budget.join() });
      }));
    });
    const withAny = (code: number) =>
      range(
        [100 * mean(requests.map((all) => +all.some(({ exitCode }) => exitCode === code)))],
        1,
        "%",
      );
    const { undecided, trials } = figuresOf(requests.flat());
    rows.push([suite.name, withAny(1), withAny(3), range([undecided], 1, "%"), range([trials])]);
  }
  console.log(`Pull requests: ${count}, each with harmless edits to 40 skills of 4 tasks\n`);
  printTable(
    ["Suites", "Exit 1", "Any undecided", "Skills undecided", "Extra trials a skill"],
    rows,
  );
}

if (isWanted("Gains")) {
  const options = { confirm: "always" } as const;
  const fix: Edit = {
    name: "a task is fixed",
    options,
    apply: (old, now) => ([old[0][0], now[0]] = [0.01, now[0].map(() => 0.99)]),
  };
  const rows: string[][] = [];
  for (const edit of [fix, { ...EDITS.harmless, options }]) {
    const cells: Figures[] = [];
    for (const suite of [STEADY, MIXED, PROSE]) {
      for (const earlier of [1, 5]) {
        const play = (random: () => number) => playOut({ suite, edit, tasks: 4, earlier }, random);
        cells.push(figuresOf(await repeat(histories, play)));
      }
    }
    rows.push([edit.name, range(cells.map(({ gains }) => gains), 1, "%"), ...columnsOf(cells)]);
  }
  console.log("Gains, with --confirm always\n");
  printTable(["Edit", "Gain confirmed", ...COLUMNS], rows);
}

/** The share of ten-version histories in which each rule says "stop" at least once. */
function stops(suite: Suite, tasks: number, gain: number): number[] {
  const random = seeded(seed);
  const totals = [0, 0];
  for (let i = 0; i < histories; i++) {
    const simulation = new Simulation(random);
    // Early versions lack part of what the last one passes, a task at a time.
    let last: number[];
    do last = times(tasks, () => suite.task(random)[0]); while (mean(last) < 9 * gain);
    const said = [false, false];
    for (let version = 0; version < 10; version++) {
      let lacking = (9 - version) * gain * tasks;
      simulation.versions.set(
        `${version}`,
        last.map((rate) => {
          const lost = Math.min(rate, lacking);
          lacking -= lost;
          return [rate - lost];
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

if (isWanted("The trend")) {
  console.log("Histories of ten versions in which the rule says to stop\n");
  printTable(
    ["Case", "Variance rule", "The trend"],
    [0.05, 0].flatMap((gain) =>
      [4, 10, 20, 50].map((tasks) => {
        const cells = [STEADY, MIXED, COINS].map((suite) => stops(suite, tasks, gain));
        const name = `${gain ? "5 points gained a version" : "flat"}, ${tasks} tasks`;
        return [name, ...[0, 1].map((rule) => range(cells.map((cell) => cell[rule]), 1, "%"))];
      })
    ),
  );
}
