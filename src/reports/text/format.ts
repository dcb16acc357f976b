import {
  type EvalRunRecord,
  type Hashes,
  isUnfinished,
  type Verdict,
  versionIdOf,
} from "../../evals/record.ts";
import { errorOf, outcomeOf, passRateOf, type TaskRun } from "../../evals/run.ts";
import { listed } from "../../support/text.ts";
import type { MetricChange } from "../../verdict/baseline.ts";
import type { Tone } from "./layout.ts";

export function percent(rate: number): string {
  return rate < 0 ? "n/a" : `${(rate * 100).toFixed(1)}%`;
}

/** A pass rate for a table. That of only some tasks would be read as the whole suite's. */
export function rateCell(tasks: TaskRun[]): string {
  const judged = tasks.filter((task) => errorOf(task) === undefined).length;
  if (judged === tasks.length) return percent(passRateOf(tasks.map(outcomeOf)));
  return judged === 0 ? "n/a" : `${judged}/${tasks.length} judged`;
}

/** A difference of rates, without its sign. */
export function points(change: number): string {
  return `${Math.abs(change * 100).toFixed(1)} points`;
}

export function signed(change: number): string {
  const size = Math.abs(change * 100).toFixed(1);
  return size === "0.0" ? size : `${change > 0 ? "+" : "-"}${size}`;
}

export function movement({ metric, baseline, current, delta }: MetricChange): string {
  return `${metric} ${delta < 0 ? "fell" : "rose"} from ${baseline.toFixed(2)} to ` +
    current.toFixed(2);
}

export function bar(share: number, cells = 10): string {
  // Only all of it fills the bar, so that a near miss does not look complete.
  const full = Math.max(0, Math.floor(share * cells + 1e-9));
  return "█".repeat(full) + "░".repeat(cells - full);
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

/** Local time to the minute. Intl would add 15 ms to start-up. */
export function localTime(timestamp: string): string {
  const date = new Date(timestamp);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString().slice(0, 16).replace("T", " ");
}

/** Most skills state no version, and then only the hash tells them apart. */
export function versionOf(
  run: Pick<EvalRunRecord, "version"> & Hashes,
): string {
  const [version, hash] = [run.version, versionIdOf(run)];
  return version === "0.0.0" && hash ? `${version}+${hash.slice(0, 4)}` : version;
}

export function toneOf(verdict: Verdict | "accepted" | undefined): Tone {
  if (verdict === "regression") return "bad";
  return verdict === "incomplete" || isUnfinished(verdict as Verdict) ? "warn" : "good";
}

/** A bare number would read as a count. */
export function taskName(id: string): string {
  return /^\d+$/.test(id) ? `task ${id}` : id;
}

/** Tasks in a sentence: "login, search", or "tasks 3 and 4". Each may have a note after its id. */
export function taskList(names: string[], most?: number): string {
  if (!names.some((name) => /^\d+( |$)/.test(name))) return listed(names, most);
  const text = listed(names, most);
  return names.length === 1
    ? `task ${text}`
    : `tasks ${
      text.endsWith(`, ${names.at(-1)}`)
        ? `${names.slice(0, -1).join(", ")} and ${names.at(-1)}`
        : text
    }`;
}

/** `3`, or `3-5`. */
export function lineRange({ startLine, endLine }: Record<"startLine" | "endLine", number>): string {
  return endLine > startLine ? `${startLine}-${endLine}` : `${startLine}`;
}
