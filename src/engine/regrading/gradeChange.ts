import type { Task } from "../../evals/task.ts";
import type { JudgedTrial } from "../../evals/trial.ts";
import type { Secrets } from "../../support/secrets.ts";
import { copyOf, excerpt } from "../../support/text.ts";
import type { NewGrade } from "./regradeTrial.ts";

const REASON_CHARS = 500;

/** A trial whose grade, or a check's, is not what it was. Null stands for no grade. */
export interface GradeChange {
  task: string;
  /** Counts from 1. */
  trial: number;
  before: boolean;
  after: boolean | null;
  checks: { label: string; before: boolean | null; after: boolean; reason?: string }[];
}

export function changeIn(
  task: Task,
  trial: JudgedTrial,
  now: NewGrade,
  secrets: Secrets,
): Omit<GradeChange, "task" | "trial"> | undefined {
  const isFlipped = now.passed !== undefined && now.passed !== trial.passed;
  const labels = task.checks.map(({ label }) => secrets.redact(label));
  const olds = pairedWith(labels, trial.checks);
  const checks = now.checks.flatMap((check, i) => {
    const before = olds[i]?.passed ?? null;
    // A new check that passes changes nothing.
    if (!check || check.passed === (before ?? true)) return [];
    return [{ label: check.label, before, after: check.passed, reason: check.reason }];
  });
  const metrics = Object.entries(isFlipped ? now.reasons ?? {} : {})
    .map(([label, reason]) => ({ label, before: trial.passed, after: now.passed!, reason }));
  if (!isFlipped && checks.length === 0) return undefined;
  return {
    before: trial.passed,
    after: now.passed ?? null,
    checks: [...checks, ...metrics].map(({ reason, ...check }) => ({
      ...check,
      reason: reason && copyOf(excerpt(reason, REASON_CHARS)),
    })),
  };
}

/** Each label's old check. To mend a check renames it, so as many left over pair up in order. */
function pairedWith<T extends { label: string }>(labels: string[], old: T[]): (T | undefined)[] {
  const left = [...old];
  const named = labels.map((label) => {
    const index = left.findIndex((check) => check.label === label);
    return index < 0 ? undefined : left.splice(index, 1)[0];
  });
  return labels.length === old.length ? named.map((check) => check ?? left.shift()) : named;
}
