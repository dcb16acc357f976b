import { isObject, tryJson } from "../support/values.ts";
import type { EvalRunRecord, TaskOutcome } from "./record.ts";

// History lines are checked by hand, unlike other input: on a long history a
// schema library costs several times as much as the parsing itself.

const isNumber = (value: unknown): value is number => Number.isFinite(value);
const isText = (value: unknown): value is string => typeof value === "string";
const isOptionalText = (value: unknown): boolean => value === undefined || isText(value);
const isUpTo = (value: unknown, most: number): boolean =>
  isNumber(value) && value >= 0 && value <= most;

/** What `toISOString` writes. It sorts as text, which is far faster than parsing. */
export const SORTABLE_TIME =
  /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;

/** A name that would lead out of the folder of histories. */
export const NOT_A_MEMBER = /^\.{0,2}$|[\\/\0]/;

function isTime(value: unknown): boolean {
  return isText(value) && (SORTABLE_TIME.test(value) || !Number.isNaN(Date.parse(value)));
}

function isScores(value: unknown): boolean {
  if (!isObject(value)) return false;
  for (const name in value) if (!isNumber(value[name])) return false;
  return true;
}

function isListOf(value: unknown, isItem: (item: unknown) => boolean): boolean {
  return Array.isArray(value) && value.every(isItem);
}

function isConfirmation(value: unknown): boolean {
  return isObject(value) && Array.isArray(value.tasks) && isOptionalText(value.below) &&
    (value.checks === undefined || Array.isArray(value.checks));
}

function isBase(value: unknown): boolean {
  return isObject(value) && isText(value.name) && isText(value.skillHash) &&
    [value.versionHash, value.skillPath, value.commit].every(isOptionalText);
}

function isReruns(value: unknown): boolean {
  return isObject(value) && isText(value.version) && isListOf(value.tasks, isOutcome);
}

function isHistoryName(value: unknown): boolean {
  return isObject(value) && isText(value.member) && !NOT_A_MEMBER.test(value.member) &&
    isText(value.suiteName);
}

function hasCost(value: unknown, counts: string[]): boolean {
  return isObject(value) && counts.every((name) => isUpTo(value[name], Infinity)) &&
    (value.costUsd === null || isUpTo(value.costUsd, Infinity));
}

function hasRecordFields(line: Record<string, unknown>): boolean {
  return isText(line.version) && isText(line.member) &&
    isText(line.suiteName) &&
    isTime(line.timestamp) &&
    (line.passRate === -1 || isUpTo(line.passRate, 1)) &&
    isScores(line.aggregate) && isNumber(line.taskCount) &&
    isNumber(line.durationMs) &&
    isOptionalText(line.runId) && isOptionalText(line.skillHash) &&
    isOptionalText(line.versionHash) &&
    isOptionalText(line.skillPath) && isOptionalText(line.suitePath) &&
    isOptionalText(line.agent) && isOptionalText(line.judge) &&
    isOptionalText(line.commit) &&
    isOptionalText(line.verdict) && isOptionalText(line.accepts) &&
    (line.confirmed === undefined || isConfirmation(line.confirmed)) &&
    (line.reruns === undefined || isListOf(line.reruns, isReruns)) &&
    (line.continues === undefined || isHistoryName(line.continues)) &&
    (line.supersedes === undefined || isListOf(line.supersedes, isText));
}

function isOutcome(task: unknown): task is TaskOutcome {
  if (!isObject(task)) return false;
  const { id, fingerprint, passes, trials, checks = [], timeouts = 0 } = task;
  return isText(id) && isText(fingerprint) && isNumber(trials) &&
    isUpTo(passes, trials) && isUpTo(timeouts, Infinity) &&
    Array.isArray(checks) && checks.every((passed) => isUpTo(passed, trials));
}

const OUTCOME_FIELDS = ["id", "fingerprint", "passes", "trials", "checks", "timeouts"];

/** An outcome that has been checked, and that has no fields but `OUTCOME_FIELDS`. */
interface KnownOutcome {
  outcome: TaskOutcome;
  fieldCount: number;
}

/** This runs for every task of every line, so it names each field: a loop over keys is slower. */
function isSameOutcome({ outcome, fieldCount }: KnownOutcome, task: TaskOutcome): boolean {
  return outcome.passes === task.passes && outcome.trials === task.trials &&
    isSameList(outcome.checks, task.checks) && outcome.timeouts === task.timeouts &&
    outcome.id === task.id && fieldCount === countFields(task);
}

function isSameList(known: readonly number[] | undefined, value: unknown): boolean {
  if (known === undefined || !Array.isArray(value)) return known === value;
  if (known.length !== value.length) return false;
  for (let i = 0; i < known.length; i++) if (known[i] !== value[i]) return false;
  return true;
}

function countFields(value: object): number {
  let count = 0;
  for (const _ in value) count++;
  return count;
}

/** How many different outcomes of one task are remembered for sharing. */
const SHARED_PER_TASK = 32;
const SHARED_TEXTS = [
  "member",
  "suiteName",
  "agent",
  "judge",
  "skillPath",
  "suitePath",
  "skillHash",
  "versionHash",
  "commit",
] as const;

/**
 * Makes a reader of history lines, which gives nothing for a malformed one.
 * Runs mostly repeat each other, so equal parts are kept once and shared. That
 * is what lets 100,000 runs fit in memory.
 */
export function recordReader(): (line: string) => EvalRunRecord | undefined {
  const byFingerprint = new Map<string, KnownOutcome[]>();
  // Tasks mostly keep their places from line to line, and an index is much faster than the map.
  const byIndex: KnownOutcome[][] = [];
  let previous: EvalRunRecord | undefined;

  /**
   * Gives an equal outcome that was seen before, or else this one, or undefined if it is malformed.
   */
  function share(task: TaskOutcome, index: number): TaskOutcome | undefined {
    if (!isObject(task)) return undefined;
    let known = byIndex[index];
    if (!known?.length || known[0].outcome.fingerprint !== task.fingerprint) {
      known = byIndex[index] = byFingerprint.get(task.fingerprint) ?? [];
    }
    for (const other of known) if (isSameOutcome(other, task)) return other.outcome;
    if (!isOutcome(task)) return undefined;
    const fields = Object.keys(task);
    if (known.length < SHARED_PER_TASK && fields.every((key) => OUTCOME_FIELDS.includes(key))) {
      known.push({ outcome: task, fieldCount: fields.length });
      byFingerprint.set(task.fingerprint, known);
    }
    return task;
  }

  /** Replaces each outcome with its shared copy. Gives false if one is malformed. */
  function shareAll(tasks: unknown): boolean {
    if (!Array.isArray(tasks)) return false;
    for (let i = 0; i < tasks.length; i++) {
      tasks[i] = share(tasks[i], i);
      if (tasks[i] === undefined) return false;
    }
    return true;
  }

  return (line) => {
    const value = tryJson(line);
    if (!isObject(value) || !hasRecordFields(value)) return undefined;
    const record = value as unknown as EvalRunRecord;
    if (value.tasks !== undefined) {
      if (!shareAll(value.tasks)) return undefined;
      for (const key of SHARED_TEXTS) {
        const text = previous?.[key];
        if (text !== undefined && record[key] === text) record[key] = text;
      }
      previous = record;
    }
    // Another tool may use these keys for something else. Drop the key, but keep the line.
    if ("spent" in value && !hasCost(value.spent, ["calls", "inputTokens", "outputTokens"])) {
      delete record.spent;
    }
    if ("perTrial" in value && !hasCost(value.perTrial, ["agentTokens", "tokens"])) {
      delete record.perTrial;
    }
    if (!isOptionalText(value.standIn)) delete record.standIn;
    if ("base" in value && !isBase(value.base)) delete record.base;
    for (const { tasks } of record.reruns ?? []) shareAll(tasks);
    return record;
  };
}
