// The suites and edits that the gate is measured on, and how it does on many draws of each.
import { parse } from "@std/csv/parse";
import { mean } from "../../src/support/numbers.ts";
import { type Noise, type Rates, type RunOptions, Simulation } from "../support/simulation.ts";

type Random = () => number;

/** A kind of suite: where a task's rates come from, and what its agent and judge add. */
export interface Suite {
  name: string;
  task(random: Random): number[];
  noise?: Noise;
}

export const times = <T>(count: number, make: (i: number) => T) =>
  Array.from({ length: count }, (_, i) => make(i));

export const STEADY: Suite = { name: "steady", task: (random) => [random() < 0.05 ? 0.8 : 0.99] };
export const MIXED: Suite = {
  name: "mixed",
  task: (random) => [random() < 0.25 ? 0.2 + 0.6 * random() : random() < 0.2 ? 0.01 : 0.99],
};
export const PROSE: Suite = {
  name: "prose",
  task: (random) => times(3 + Math.floor(7 * random()), () => 0.7 + 0.28 * random()),
};
export const COINS: Suite = { name: "coins", task: (random) => [0.3 + 0.4 * random()] };

export const PLAIN_SUITES = [STEADY, MIXED, PROSE, COINS];
export const HARD_SUITES: Suite[] = [
  { ...STEADY, name: "steady, judge flips 10%", noise: { flips: 0.1 } },
  { ...PROSE, name: "prose, judge flips 10%", noise: { flips: 0.1 } },
  { ...PROSE, name: "prose, checks fail together", noise: { together: 0.7 } },
  { ...MIXED, name: "mixed, one-word answers", noise: { isTerse: true } },
];

/**
 * A suite for each system in a CSV of `system,task,trial,pass`, or for each version in one of
 * `version,task,check,passes,trials`.
 */
export function suitesIn(path: string): Suite[] {
  const rows: Record<string, string>[] = parse(Deno.readTextFileSync(path), { skipFirstRow: true });
  const groups = (rows: Record<string, string>[], key: string) => [
    ...Map.groupBy(rows, (row) => row[key]).values(),
  ];
  const rateOf = (row: Record<string, string>) => Number(row.pass ?? +row.passes / +row.trials);
  const bad = rows.findIndex((row) => !(rateOf(row) >= 0 && rateOf(row) <= 1));
  if (bad >= 0) throw new Error(`${path}:${bad + 2}: expected a pass, or passes and trials`);
  return [...Map.groupBy(rows, (row) => row.system ?? row.version)].map(([name, rows]) => {
    const tasks = groups(rows, "task").map((rows) =>
      groups(rows, "check").map((trials) => mean(trials.map(rateOf)))
    );
    return { name, task: (random) => [...tasks[Math.floor(random() * tasks.length)]] };
  });
}

/** Changes `now`, which starts as a copy of `old`. `least` tasks are just over the threshold. */
export interface Edit {
  name: string;
  apply?(old: Rates, now: Rates, least: number): void;
  noise?: Noise;
  options?: RunOptions;
  isUnchanged?: boolean;
}

/** Harms the best check of the first tasks, which is first made reliable if it is not. */
function harm(old: Rates, now: Rates, tasks: number, keeps: number): void {
  for (let task = 0; task < tasks; task++) {
    const check = old[task].indexOf(Math.max(...old[task]));
    old[task][check] = Math.max(old[task][check], 0.9);
    now[task][check] = old[task][check] * keeps;
  }
}

export const EDITS = {
  none: { name: "no edit", isUnchanged: true },
  harmless: { name: "a harmless edit" },
  off: { name: "the same, and 40% of the run is rubbish", options: { off: 0.4 } },
  shift: { name: "the same, and rates shift between runs", noise: { shift: 1.2 } },
  kill: {
    name: "the least break of reliable checks",
    apply: (old, now, least) => harm(old, now, least, 0.01),
  },
  any: {
    name: "the same, of any check",
    apply: (_, now, least) => times(least, (task) => now[task][0] = 0.01),
  },
  all: { name: "every task broken", apply: (_, now) => now.forEach((task) => task.fill(0.01)) },
  partial: {
    name: "30% of tasks keep 0.4 of their rate",
    apply: (old, now) => harm(old, now, Math.ceil(0.3 * old.length), 0.4),
  },
  dull: { name: "every task keeps 0.7", apply: (_, now) => now.forEach((task) => task[0] *= 0.7) },
} satisfies Record<string, Edit>;

export interface Cell {
  suite: Suite;
  edit: Edit;
  tasks: number;
  /** The earlier runs. With none, it is a pull request that is judged against its base. */
  earlier: number;
}

export type Outcome = Awaited<ReturnType<Simulation["evaluate"]>>;

export function playOut({ suite, edit, tasks, earlier }: Cell, random: Random): Promise<Outcome> {
  const simulation = new Simulation(random, { ...suite.noise, ...edit.noise });
  const old = times(tasks, () => suite.task(random));
  const now = structuredClone(old);
  edit.apply?.(old, now, earlier === 0 ? 1 : Math.floor(tasks / 10) + 1);
  // The harmed tasks must not come first, or they would win every tie for the next trial.
  const start = Math.floor(random() * tasks);
  const turned = (rates: Rates) => [...rates.slice(start), ...rates.slice(0, start)];
  simulation.versions.set("old", turned(old)).set("new", turned(now));
  times(earlier, () => simulation.remember("old"));
  const base = earlier === 0 ? "old" : undefined;
  return simulation.evaluate(edit.isUnchanged ? "old" : "new", { ...edit.options, base });
}

/** Shares are in percent, of every run and not only of those that raised an alarm. */
export function figuresOf(outcomes: Outcome[]) {
  const average = (of: (outcome: Outcome) => number | boolean) =>
    mean(outcomes.map((outcome) => Number(of(outcome))));
  return {
    fails: 100 * average(({ exitCode }) => exitCode === 1),
    undecided: 100 * average(({ exitCode }) => exitCode === 3),
    gains: 100 * average(({ gain }) => gain === "confirmed"),
    trials: average(({ extraTrials }) => extraTrials),
    waves: average(({ waves }) => waves),
  };
}

export async function measure(count: number, play: () => Promise<Outcome>) {
  const outcomes: Outcome[] = [];
  for (let i = 0; i < count; i++) outcomes.push(await play());
  return figuresOf(outcomes);
}
