// Writes numbers, times, costs and task names the same way in every report.

import {
  type EvalRunRecord,
  type Hashes,
  isUnfinished,
  type Verdict,
  versionIdOf,
} from "../../evals/record.ts";
import { errorOf, outcomeOf, passRateOf, type TaskRun } from "../../evals/run.ts";
import { type Spent, tokensIn } from "../../evals/spent.ts";
import { counted, dollars, listed } from "../../support/text.ts";
import type { MetricChange } from "../../verdict/baseline.ts";
import { labelled, type Line, type Tone } from "./layout.ts";

export function percent(rate: number): string {
  return rate < 0 ? "n/a" : `${(rate * 100).toFixed(1)}%`;
}

/**
 * A pass rate for a table. If some tasks were not judged, it says how many were, because a rate
 * would be mistaken for the whole suite's.
 */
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

export function metricChangeText({ metric, baseline, current, delta }: MetricChange): string {
  return `${metric} ${delta < 0 ? "fell" : "rose"} from ${baseline.toFixed(2)} to ` +
    current.toFixed(2);
}

export function progressBar(share: number, cells = 10): string {
  // Round down, so that only 100% fills the bar. The small addition absorbs floating-point error.
  const full = Math.max(0, Math.floor(share * cells + 1e-9));
  return "█".repeat(full) + "░".repeat(cells - full);
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

/** Local time to the minute. It avoids Intl, which would add 15 ms to start-up. */
export function localTime(timestamp: string): string {
  const date = new Date(timestamp);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString().slice(0, 16).replace("T", " ");
}

/**
 * A skill's version. Most skills state none and so have 0.0.0. Part of the hash is added to tell
 * those apart.
 */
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

/**
 * A task's name in a sentence. A numeric id gets the word "task", or it would look like a count.
 */
export function taskName(id: string): string {
  return /^\d+$/.test(id) ? `task ${id}` : id;
}

/** Tasks in a sentence: "login, search", or "tasks 3 and 4". Each may have a note after its id. */
export function taskList(names: string[], most?: number): string {
  const text = listed(names, most);
  if (!names.some((name) => /^\d+( |$)/.test(name))) return text;
  if (names.length === 1) return `task ${text}`;
  const last = names.at(-1);
  const listsAll = text.endsWith(`, ${last}`);
  return `tasks ${listsAll ? `${names.slice(0, -1).join(", ")} and ${last}` : text}`;
}

/** `3`, or `3-5`. */
export function lineRange({ startLine, endLine }: Record<"startLine" | "endLine", number>): string {
  return endLine > startLine ? `${startLine}-${endLine}` : `${startLine}`;
}

/** Such as "12 calls, 3400 tokens, $0.02". It leaves out what is unknown. */
export function spentText(spent: Spent): string {
  return [
    counted(spent.calls, "call"),
    tokensIn(spent) > 0 && counted(tokensIn(spent), "token"),
    spent.costUsd !== null && dollars(spent.costUsd),
  ].filter(Boolean).join(", ");
}

/** A "Spent" row, if any call was made. */
export function spentLines(spent: Spent, columns: number): Line[] {
  return spent.calls > 0 ? labelled([["Spent", spentText(spent)]], columns) : [];
}
