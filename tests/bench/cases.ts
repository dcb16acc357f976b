// What can happen to a skill, and how the gate does on many histories of each.
import { detectRegression } from "../../src/evals/convergence.ts";
import { mean } from "../../src/support/numbers.ts";
import { type RunOptions, Simulation } from "../support/simulation.ts";
import { drawSuite, type RateSource } from "./rates.ts";

export interface Case extends RunOptions {
  name: string;
  /** Suite sizes, each with the number of its reliable tasks that change. */
  sizes: [tasks: number, changed: number][];
  /** Whether every run is of a version of its own. */
  edited?: boolean;
  /** What is left of a changed task's pass rate; nothing by default. */
  leaves?: number;
  /** The points that the whole suite loses, spread evenly. */
  broad?: number;
  /** Whether it is the model that changes, so that old versions now behave like the new. */
  drifts?: boolean;
  /** Whether the changed tasks had only just been fixed, or are being fixed now. */
  story?: "undone" | "fixed";
  /** Whether the earlier runs went through the gate too, with no false alarm accepted. */
  gated?: boolean;
  manyChecks?: boolean;
  isTerse?: boolean;
}

const SIZES: Case["sizes"] = [[4, 0], [5, 0], [10, 0], [20, 0], [50, 0]];
const BREAKS: Case["sizes"] = [[4, 1], [10, 3], [20, 4]];
const FIXES = BREAKS.slice(0, 2);

export const HARMLESS: Case[] = [
  { name: "no change", sizes: SIZES },
  { name: "harmless edit", sizes: SIZES, edited: true },
  { name: "no change, 3 to 9 checks a task", sizes: SIZES, manyChecks: true },
  { name: "harmless edit, 3 to 9 checks a task", sizes: SIZES, edited: true, manyChecks: true },
  { name: "no change, every run gated", sizes: SIZES, gated: true },
  { name: "harmless edit, every run gated", sizes: SIZES, edited: true, gated: true },
  { name: "no change, one run is off", sizes: SIZES, off: 0.6 },
  { name: "harmless edit, one run is off", sizes: SIZES, edited: true, off: 0.6 },
  { name: "harmless edit, `--confirm always`", sizes: SIZES, edited: true, confirm: "always" },
  { name: "no change, answers of one word", sizes: SIZES, isTerse: true },
];

export const HARMFUL: Case[] = [
  { name: "an edit breaks 1 of 4, 3 of 10 or 4 of 20", sizes: BREAKS, edited: true },
  { name: "the same, 3 to 9 checks a task", sizes: BREAKS, edited: true, manyChecks: true },
  { name: "the same, every run gated", sizes: BREAKS, edited: true, gated: true },
  { name: "an edit undoes the last one's fix", sizes: BREAKS, edited: true, story: "undone" },
  { name: "the model breaks the same", sizes: BREAKS, drifts: true },
  { name: "the same, beside a harmless edit", sizes: BREAKS, drifts: true, edited: true },
  { name: "an edit takes 3 of 10 to 40%", sizes: [[10, 3]], edited: true, leaves: 0.4 },
  { name: "an edit costs 15 points over 20 tasks", sizes: [[20, 0]], edited: true, broad: 0.15 },
  {
    name: "an edit breaks 1 of 20, `--confirm always`",
    sizes: [[20, 1]],
    edited: true,
    confirm: "always",
  },
];

export const GAINS: Case[] = [
  {
    name: "an edit fixes 1 of 4 or 3 of 10",
    sizes: FIXES,
    edited: true,
    story: "fixed",
    confirm: "always",
  },
  { name: "harmless edit", sizes: [[4, 0], [10, 0]], edited: true, confirm: "always" },
];

/** One history of a case, with the gate's result on its last run. */
export async function playOut(
  test: Case,
  [tasks, changed]: Case["sizes"][0],
  source: RateSource,
  earlier: number,
  random: () => number,
) {
  const sound = drawSuite(source, random, tasks, changed);
  const kept = Math.max(0, 1 - (test.broad ?? 0) / (mean(sound) || 1));
  const harmed = sound.map((rate, task) => rate * (task < changed ? test.leaves ?? 0 : kept));
  const simulation = new Simulation(random);
  simulation.isTerse = test.isTerse ?? false;
  if (test.manyChecks) simulation.checks = sound.map(() => 3 + Math.floor(random() * 7));
  const hashOf = (run: number) => test.edited ? `v${run}` : "v";

  for (let run = 0; run < earlier; run++) {
    const isUnfixed = test.story === "fixed" || (test.story === "undone" && run < earlier - 1);
    simulation.versions.set(hashOf(run), isUnfixed ? harmed : sound);
    if (test.gated) await simulation.evaluate(hashOf(run));
    else simulation.remember(hashOf(run));
  }
  for (const hash of [hashOf(earlier), ...test.drifts ? simulation.versions.keys() : []]) {
    simulation.versions.set(hash, test.story === "fixed" ? sound : harmed);
  }
  const gate = await simulation.evaluate(hashOf(earlier), test);
  return { ...gate, isAlarm: detectRegression(simulation.history).isRegression };
}

/** A case's figures over many histories. Shares are in percent. */
export async function measure(
  test: Case,
  histories: number,
  play: () => ReturnType<typeof playOut>,
) {
  const all = [];
  for (let i = 0; i < histories; i++) all.push(await play());
  type Played = typeof all[number];
  const percent = (among: Played[], holds: (run: Played) => boolean) =>
    100 * mean(among.map((run) => Number(holds(run))));
  const fails = (run: Played) => run.exitCode === 1;
  const alarms = test.confirm === "always" ? all : all.filter((run) => run.isAlarm);
  return {
    alarms: percent(all, (run) => run.isAlarm),
    fails: percent(all, fails),
    caught: percent(alarms, fails),
    cause: percent(
      all.filter(fails),
      (run) => run.basis === (test.drifts ? "stays-broken" : "edit"),
    ),
    gains: percent(all, (run) => run.gain?.result === "confirmed"),
    trials: mean(all.map((run) => run.extraTrials)),
    alarmTrials: mean(alarms.map((run) => run.extraTrials)),
    waves: mean(alarms.map((run) => run.waves)),
  };
}
