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

/** Whether two outcomes are equal in every field, unknown ones included. */
function isSame(a: object, b: object): boolean {
  const [left, right] = [a, b] as Record<string, unknown>[];
  let fields = 0;
  for (const key in left) {
    const x = left[key];
    const y = right[key];
    const sameList = x !== y && Array.isArray(x) && Array.isArray(y) &&
      x.length === y.length && x.every((item, i) => item === y[i]);
    if (x !== y && !sameList) return false;
    fields++;
  }
  for (const _ in right) fields--;
  return fields === 0;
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
  const seen = new Map<string, TaskOutcome[]>();
  let previous: EvalRunRecord | undefined;

  function share(task: TaskOutcome): TaskOutcome {
    let known = seen.get(task.fingerprint);
    if (!known) seen.set(task.fingerprint, known = []);
    for (const outcome of known) if (isSame(outcome, task)) return outcome;
    if (known.length < SHARED_PER_TASK) known.push(task);
    return task;
  }

  return (line) => {
    const value = tryJson(line);
    if (!isObject(value) || !hasRecordFields(value)) return undefined;
    const record = value as unknown as EvalRunRecord;
    if (value.tasks !== undefined) {
      if (!Array.isArray(value.tasks) || !value.tasks.every(isOutcome)) return undefined;
      record.tasks = value.tasks.map(share);
      for (const key of SHARED_TEXTS) {
        const text = previous?.[key];
        if (text !== undefined && record[key] === text) record[key] = text;
      }
      previous = record;
    }
    // Another tool may use these names for something else, which costs its line nothing.
    if ("spent" in value && !hasCost(value.spent, ["calls", "inputTokens", "outputTokens"])) {
      delete record.spent;
    }
    if ("perTrial" in value && !hasCost(value.perTrial, ["agentTokens", "tokens"])) {
      delete record.perTrial;
    }
    if ("base" in value && !isBase(value.base)) delete record.base;
    if (record.reruns) {
      record.reruns = record.reruns.map((side) => ({ ...side, tasks: side.tasks.map(share) }));
    }
    return record;
  };
}
