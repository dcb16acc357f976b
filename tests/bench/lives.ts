// Skills that are edited many times, with every run put through the gate.
import { type Rates, Simulation } from "../support/simulation.ts";
import { type Outcome, type Suite, times } from "./worlds.ts";

const EDITS = 30;

/** A skill on its first run. Its first check is reliable, so that an edit can break it. */
async function begin(suite: Suite, tasks: number, random: () => number) {
  const simulation = new Simulation(random, suite.noise);
  const rates = times(tasks, () => suite.task(random));
  rates[0][0] = 0.97;
  let count = 0;
  const edit = (to: Rates = rates) => {
    simulation.versions.set(`v${++count}`, to);
    return simulation.evaluate(`v${count}`);
  };
  const harmed = (rate: number) => rates.with(0, rates[0].with(0, rate));
  await edit();
  return { simulation, rates, edit, harmed, again: () => simulation.evaluate(`v${count}`) };
}

/** One edit in five breaks a check, and the next one mends it. */
export async function lifeWithBreaks(suite: Suite, tasks: number, random: () => number) {
  const { edit, harmed } = await begin(suite, tasks, random);
  const [harmless, breaks]: Outcome[][] = [[], []];
  for (let i = 0, isBroken = false; i < EDITS; i++) {
    isBroken = !isBroken && random() < 0.25;
    (isBroken ? breaks : harmless).push(await edit(isBroken ? harmed(0.01) : undefined));
  }
  return { harmless, breaks };
}

/** Harmless edits, after a second run that passed everything by luck, or after an ordinary one. */
export async function lifeAfterLuck(
  suite: Suite,
  tasks: number,
  random: () => number,
  isLucky: boolean,
) {
  const { simulation, rates, edit } = await begin(suite, tasks, random);
  await edit(isLucky ? rates.map((checks) => checks.map(() => 1)) : rates);
  simulation.versions.set("v2", rates);
  const outcomes: Outcome[] = [];
  for (let i = 0; i < EDITS; i++) outcomes.push(await edit());
  return outcomes;
}

/** How many runs it takes to catch a check that fell from 0.97 to 0.4; at most ten are made. */
export async function runsToCatch(
  suite: Suite,
  tasks: number,
  random: () => number,
  goesOnEditing: boolean,
) {
  const { edit, harmed, again } = await begin(suite, tasks, random);
  for (let left = Math.floor(20 * random()); left > 0; left--) await edit();
  for (let run = 1; run <= 10; run++) {
    const { exitCode } = await (run === 1 || goesOnEditing ? edit(harmed(0.4)) : again());
    if (exitCode === 1) return run;
  }
}
