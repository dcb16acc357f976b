// The results of another harness, in one shape for all of them, and how they become a run.

import type { Run } from "../evals/run.ts";
import type { JudgedTrial, Trial } from "../evals/trial.ts";
import { InputError } from "../support/errors.ts";
import { hashOf } from "../support/hash.ts";
import { mean } from "../support/numbers.ts";
import { excerpt, listed, quoted } from "../support/text.ts";
import { uniqueNames } from "../support/values.ts";

/** One trial in another harness's results. */
export interface Row {
  /** The model, prompt or configuration that it ran on, if a file can hold several. */
  variant?: string;
  /** Identifies its task across runs. Rows with one key are repeats. */
  key: string;
  /** The key that version 0.1.0 gave this task. An old history may still use it. */
  formerKey?: string;
  /** Set if the key was guessed from the name of the file's folder. */
  isGuess?: boolean;
  id: string;
  input?: string;
  trial: Trial;
}

/** One file of results. */
export interface Imported {
  format: string;
  /** Set if another file of the format summarises this one, as benchmark.json does grading.json. */
  isPart?: boolean;
  suiteName?: string;
  agent?: string;
  rows: Row[];
  /** Variants that ran without the current skill, and are recorded only on request. */
  controls?: RegExp;
  /** Tests that the harness was told to skip, and that are no part of the run. */
  skipped?: number;
}

export type ImportedFile = Imported & { path: string; realPath: string; hash: string };

type Spent = Partial<Pick<Trial, "durationMs" | "tokens">>;

export function judged(
  passed: boolean,
  { checks = [], scores = {}, answer = "", durationMs = 0, tokens = 0 }: Partial<JudgedTrial>,
): Trial {
  const share = checks.length > 0 &&
    { assertions: mean(checks.map((check) => Number(check.passed))) };
  return {
    status: "judged",
    passed,
    answer,
    checks,
    scores: { ...scores, ...share },
    reasons: {},
    durationMs: Math.round(durationMs),
    tokens,
  };
}

export function errored(error: string, { durationMs = 0, tokens = 0 }: Spent = {}): Trial {
  return { status: "error", error, durationMs: Math.round(durationMs), tokens };
}

type Identity = Pick<Run, "member" | "version">;

export interface Naming {
  /** The suite's name in the history, if not the file's own. */
  suiteName?: string;
  /** Which model, prompt or configuration in the files to take. */
  select?: string;
}

/** Makes one run of some files from one harness. `known` holds the history's fingerprints. */
export async function importedRunOf(
  given: ImportedFile[],
  identity: Identity,
  naming: Naming,
  known: ReadonlySet<string> = new Set(),
): Promise<Run> {
  // A file that is given twice counts once. Two files with equal content count as two results.
  const files = [...new Map(given.map((file) => [file.realPath, file])).values()];
  const [first] = files;
  const paths = listed(files.map(({ path }) => path), 3);
  const otherFormat = files.find(({ format }) => format !== first.format);
  if (otherFormat) {
    throw new InputError(
      `${first.path} and ${otherFormat.path} come from different harnesses. Record them one at a time.`,
    );
  }
  const [part, whole] = [files.find(({ isPart }) => isPart), files.find(({ isPart }) => !isPart)];
  if (part && whole) {
    throw new InputError(
      `${whole.path} sums up files such as ${part.path}, so runs would count twice. Give one kind or the other.`,
    );
  }

  // Unicode can spell an accent in two ways, and file names on macOS often use the less common one.
  const all = files.flatMap(({ rows }) => rows).map((row) => ({
    ...row,
    key: row.key.normalize(),
    formerKey: row.formerKey ?? row.key,
    variant: row.variant?.normalize(),
  }));
  if (all.length === 0) {
    const why = files.some(({ skipped }) => skipped)
      ? "every test was skipped"
      : "there are no results";
    throw new InputError(
      `${paths}: ${why}, so there is no pass rate to record. Give the results of tests that ran.`,
    );
  }
  const variant = chooseVariant(all, first.controls, naming.select, paths);
  const names = new Set(files.map(({ suiteName }) => suiteName));
  const suiteName = naming.suiteName ?? (names.size === 1 && first.suiteName || first.format);

  const unique = uniqueNames();
  const repeats = Map.groupBy(all.filter((row) => row.variant === variant), ({ key }) => key);
  const byFormerKey = Map.groupBy(repeats.values(), ([{ formerKey }]) => formerKey);

  async function fingerprintOf({ key, formerKey = key, isGuess }: Row): Promise<string> {
    const own = await hashOf([first.format, key]);
    if (formerKey === key || known.has(own) || byFormerKey.get(formerKey)!.length > 1) {
      return own;
    }
    const former = await hashOf([first.format, formerKey]);
    // A single file may be in another folder each time, so its guessed name is not used to identify
    // it.
    return known.has(former) || (isGuess && repeats.size === 1) ? former : own;
  }

  const tasks = await Promise.all([...repeats.values()].map(async (rows) => {
    return {
      fingerprint: await fingerprintOf(rows[0]),
      id: excerpt(rows[0].id, 100),
      input: rows[0].input ?? "",
      trials: rows.map(({ trial }) => trial),
    };
  }));
  // The same results always give the same id, so they are recorded only once.
  const runId = (await hashOf([files.map(({ hash }) => hash).sort(), variant, suiteName]))
    .slice(0, 12);
  return {
    ...identity,
    runId,
    suiteName,
    agent: first.agent,
    tasks: tasks.map((task) => ({ ...task, id: unique(task.id || task.fingerprint.slice(0, 6)) })),
  };
}

/**
 * Chooses the model or prompt whose results to record. If that is not clear, the user must choose.
 */
function chooseVariant(
  rows: Row[],
  controls: RegExp | undefined,
  select: string | undefined,
  paths: string,
): string | undefined {
  const variants = [...new Set(rows.flatMap(({ variant }) => variant ?? []))]
    .sort();
  if (variants.length === 0) return undefined;
  const named = (name: string): string[] => {
    const exact = variants.filter((variant, i) => variant === name || `${i + 1}` === name);
    return exact.length > 0 ? exact : variants.filter((variant) => variant.includes(name));
  };
  const matches = select === undefined
    ? variants.filter((variant) => !controls?.test(variant))
    : named(select.normalize());
  if (matches.length === 1) return matches[0];

  const problem = select !== undefined
    ? `--select ${quoted(select)} matches ${matches.length} of the choices`
    : matches.length === 0
    ? "these results were made without the current skill"
    : "these results hold several models or prompts";
  const choices = variants.map((variant, i) => `${i + 1} for ${quoted(variant)}`);
  throw new InputError(
    `${paths}: ${problem}. Say which one to record with --select: ${listed(choices, 20)}.`,
  );
}
