import { outcomeOf, type Project } from "../../support/project.ts";
import { printTable } from "../table.ts";

export interface Contender {
  name: string;
  command: string[];
  /** Runs before each timing, off the clock. */
  prepare?(): void;
}

export interface Measured {
  name: string;
  ms: number;
  mib?: number;
}

/**
 * The median time of each whole process, and its peak memory. The contenders
 * take turns, so that a slow spell of the machine falls on all of them.
 */
export async function measure(
  project: Project,
  contenders: Contender[],
  rounds: number,
): Promise<Measured[]> {
  const times = contenders.map((): number[] => []);
  for (let round = -1; round < rounds; round++) {
    for (const [i, { command, prepare }] of contenders.entries()) {
      prepare?.();
      const start = performance.now();
      (await outcomeOf(project.spawn(command))).exits(0);
      // The first round fills the caches.
      if (round >= 0) times[i].push(performance.now() - start);
    }
  }
  const results = [];
  for (const [i, contender] of contenders.entries()) {
    const ms = times[i].sort((a, b) => a - b)[rounds >> 1];
    results.push({ name: contender.name, ms, mib: await peakMemory(project, contender) });
  }
  return results;
}

/** Nothing where GNU time is not installed. */
async function peakMemory(
  project: Project,
  { command, prepare }: Contender,
): Promise<number | undefined> {
  prepare?.();
  try {
    const { stderr } = await outcomeOf(project.spawn(["/usr/bin/time", "-f", "%M", ...command]));
    return Number(stderr.trim().split("\n").at(-1)) / 1024 || undefined;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}

export const inMs = ({ ms }: Measured) => `${ms.toFixed(0)} ms`;
export const inMib = ({ mib }: Measured) => mib ? `${mib.toFixed(0)} MiB` : "";

/** The first row is what the others are measured against. */
export function report(title: string, rows: Measured[]): void {
  console.log(`${title}\n`);
  printTable(
    ["What", "Median", "Ratio", "Peak memory"],
    rows.map((row) => [row.name, inMs(row), (row.ms / rows[0].ms).toFixed(2), inMib(row)]),
  );
}
