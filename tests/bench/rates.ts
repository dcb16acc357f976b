import { parse } from "@std/csv/parse";
import { mean } from "../../src/support/numbers.ts";

/** Where the pass rates of simulated tasks come from. */
export interface RateSource {
  name: string;
  draw(random: () => number): number;
}

/** A quarter are flaky, at 0.2 to 0.8. Of the rest a fifth pass at 0.01, and the others at 0.99. */
export const SYNTHETIC: RateSource = {
  name: "synthetic",
  draw: (random) => random() < 0.25 ? 0.2 + 0.6 * random() : random() < 0.2 ? 0.01 : 0.99,
};

/** A polished suite: one task in twenty passes at 0.8, and the others at 0.99. */
export const STEADY: RateSource = {
  name: "steady",
  draw: (random) => random() < 0.05 ? 0.8 : 0.99,
};

/** One source for each system in a CSV of `system,task,trial,pass`. */
export function ratesFromCsv(path: string): RateSource[] {
  const rows: Record<string, string>[] = parse(Deno.readTextFileSync(path), { skipFirstRow: true });
  const bad = rows.findIndex((row) => !row.system || !row.task || !["0", "1"].includes(row.pass));
  if (bad >= 0) {
    throw new Error(`${path}:${bad + 2}: expected system,task,trial,pass with a pass of 0 or 1`);
  }
  return [...Map.groupBy(rows, (row) => row.system)].map(([name, rows]) => {
    const rates = [...Map.groupBy(rows, (row) => row.task).values()]
      .map((trials) => mean(trials.map((row) => Number(row.pass))));
    if (!rates.some(isReliable)) {
      throw new Error(`${path}: ${name} has no reliable task for an edit to break`);
    }
    return { name, draw: (random) => rates[Math.floor(random() * rates.length)] };
  });
}

const isReliable = (rate: number) => rate >= 0.9;

/** A suite whose first `reliable` tasks are ones that an edit can break. */
export function drawSuite(
  source: RateSource,
  random: () => number,
  size: number,
  reliable = 0,
): number[] {
  return Array.from({ length: size }, (_, i) => {
    for (;;) {
      const rate = source.draw(random);
      if (i >= reliable || isReliable(rate)) return rate;
    }
  });
}
