import {
  bestRun,
  type Confirmation,
  type EvalRunRecord,
  isComplete,
  keyOf,
  type Noise,
  type TaskOutcome,
  versionIdOf,
} from "../../evals/record.ts";
import { filtered } from "../../support/values.ts";
import {
  byFingerprint,
  type CheckRef,
  differenceOf,
  pooled,
  provenChecks,
  rateOf,
  type Tally,
  tallyOf,
  varies,
} from "../rates.ts";

/** A version of the skill, with the results that earlier commands had on it. */
export class Version {
  readonly #outcomes = new Map<string, TaskOutcome[]>();

  /**
   * `run` is the version's latest run, and says where its files are. For a git ref it is a stand-in
   * that is not in the history.
   */
  constructor(readonly id: string, public run: EvalRunRecord) {}

  add(tasks: readonly TaskOutcome[] = []): this {
    for (const task of tasks) {
      const { fingerprint } = task;
      this.#outcomes.get(fingerprint)?.push(task) ?? this.#outcomes.set(fingerprint, [task]);
    }
    return this;
  }

  tally({ fingerprint, check }: CheckRef): Tally {
    return pooled(this.#outcomes.get(fingerprint)?.map((task) => tallyOf(task, check)) ?? []);
  }
}

/** A break that an earlier run of this version proved, and that no run has cleared since. */
export interface ProvenBreak extends Confirmation {
  old: Version;
}

/** How many recent runs are used. Older ones add little, and the model may have changed since. */
const RECENT_RUNS = 50;
/** A later version counts as better at this many standard errors. Luck gives that 1 time in 700. */
const BEYOND_LUCK = 3;

/** The key under which a stored proof (`confirmed.below`) names the version at a git ref. */
export const refKeyOf = (id: string): string => `ref:${id}`;

/**
 * The history of a skill, grouped by version. It chooses the reference version for the suite and
 * for each check: the version that the current one must not be worse than.
 */
export class VersionHistory {
  /** The recent runs that passed the gate or were accepted, oldest first. */
  readonly passingRuns: EvalRunRecord[];
  /** The current version. */
  readonly current: Version;
  /**
   * The versions that came before the current one first passed. Later ones are left out, so
   * restoring an earlier version is not tested as a new edit.
   */
  readonly earlier: Version[];
  /**
   * The reference version of the suite as a whole. It is the current version if there is no edit to
   * test.
   */
  readonly old: Version;
  readonly proven?: ProvenBreak;
  /**
   * How the agent varied in each recent run that saw it vary: in its grades, or only in its
   * wording.
   */
  readonly noise: Noise[];
  readonly #versions = new Map<string, Version>();
  readonly #outcomes: Map<string, TaskOutcome>[];

  /**
   * If `ref` is given, it is the only old version, and the history only supplies earlier trials.
   */
  constructor(
    run: EvalRunRecord,
    history: EvalRunRecord[],
    accepted: (EvalRunRecord | undefined)[],
    ref?: Version,
  ) {
    const countsAsPassing = (line: EvalRunRecord): boolean =>
      isComplete(line) && (line.verdict !== "regression" || accepted.includes(line));
    const lines = relevantRuns(history, countsAsPassing);

    if (ref) this.#versions.set(ref.id, ref);
    for (const line of lines) {
      // If a branch failed against its merge base, later runs are still compared with that base,
      // unless the user has accepted the loss.
      if (
        line.base && !countsAsPassing(line) && !ref && !accepted.some((run) => hasLossOf(line, run))
      ) {
        this.#versionOf(baseRunOf(line));
      }
      if (!countsAsPassing(line)) continue;
      const version = this.#versionOf(line).add(line.tasks);
      if (version !== ref) version.run = line;
    }
    this.current = this.#versionOf(run);
    for (const line of lines) {
      // Add the stored extra trials. If the last run was undecided, its trials count too, so that
      // this run starts with the same suspects. Of a failed run, only the old version's trials
      // count.
      const isSound = countsAsPassing(line) ||
        (line.verdict === "undecided" && line === lines.at(-1));
      for (const { version, tasks } of line.reruns ?? []) {
        const isOldSide = line.confirmed?.by === "edit" && version !== versionIdOf(line);
        if (isSound || isOldSide) this.#versions.get(version)?.add(tasks);
      }
    }

    const versions = [...this.#versions.values()];
    this.passingRuns = lines.filter(countsAsPassing);
    this.#outcomes = this.passingRuns.map(byFingerprint);
    this.noise = lines.flatMap(({ noise }) => noise ?? []);
    const sinceAccept = lines.slice(lines.findLastIndex((line) => accepted.includes(line)) + 1);
    this.proven = this.#provenIn(sinceAccept.filter(({ agent }) => agent === run.agent), ref);

    const before = ref ? [ref] : versions.slice(0, versions.indexOf(this.current));
    this.earlier = [...new Set([...before, this.proven?.old ?? this.current])]
      .filter((version) => version !== this.current);
    // A later version becomes the reference only if it is clearly better. Otherwise one lucky run
    // could make a harmful edit the reference.
    const isShownBetter = (later: Version, old: Version): boolean =>
      !later.run.confirmed &&
      -differenceOf(run.tasks!.map((task) => [old.tally(task), later.tally(task)])).z >=
        BEYOND_LUCK;
    this.old = ref ??
      [...before, this.current].reduce((old, later) => isShownBetter(later, old) ? later : old);
  }

  /** Whether a task has both passed and failed on any one version. */
  isFlaky(unit: CheckRef): boolean {
    return [...this.#versions.values()].some((version) => varies(version.tally(unit)));
  }

  /** The version that a run tested, if this history has it. */
  find(run: EvalRunRecord): Version | undefined {
    return this.#versions.get(versionIdOf(run) ?? "");
  }

  /** The old version in a stored proof of harm, if this history has it. */
  oldVersionIn({ below }: Confirmation): Version | undefined {
    const run = this.passingRuns.find((run) => keyOf(run) === below);
    return run
      ? this.find(run)
      : [...this.#versions.values()].find(({ id }) => refKeyOf(id) === below);
  }

  /**
   * The reference version of one check. It is the suite's, if that usually passes the check. If
   * not, it is the first version from which the check passed three runs in a row. Failing that, it
   * is the suite's if that ever passed the check, or else the last version that usually did.
   */
  referenceFor(unit: CheckRef): Version {
    const passes = (version: Version): boolean => {
      const { passes, trials } = version.tally(unit);
      return passes > trials / 2;
    };
    const old = this.old === this.current ? this.earlier.at(-1)! : this.old;
    if (passes(old)) return old;
    const results = this.resultsOf(unit);
    const steadyFrom = (version: Version): boolean =>
      passes(version) &&
      results.some(({ run }, i) =>
        versionIdOf(run) === version.id && i + 3 <= results.length &&
        results.slice(i, i + 3).every((result) => rateOf(result) === 1)
      );
    return this.earlier.find(steadyFrom) ??
      (old.tally(unit).passes > 0 ? old : this.earlier.findLast(passes) ?? old);
  }

  /** A check's recorded trials on each version, from its reference version to the current one. */
  talliesFor(unit: CheckRef): Tally[] {
    return [...this.earlier.slice(this.earlier.indexOf(this.referenceFor(unit))), this.current]
      .map((version) => version.tally(unit));
  }

  /** A check's result in each recent passing run that had it. Extra trials are left out. */
  resultsOf({ fingerprint, check }: CheckRef): (Tally & { run: EvalRunRecord })[] {
    return this.passingRuns.map((run, i) => ({
      ...tallyOf(this.#outcomes[i].get(fingerprint), check),
      run,
    })).filter(({ trials }) => trials > 0);
  }

  #versionOf(run: EvalRunRecord): Version {
    const id = versionIdOf(run) ?? "";
    if (!this.#versions.has(id)) this.#versions.set(id, new Version(id, run));
    return this.#versions.get(id)!;
  }

  #provenIn(lines: EvalRunRecord[], ref?: Version): ProvenBreak | undefined {
    for (const line of lines.toReversed()) {
      if (versionIdOf(line) !== this.current.id) continue;
      const { confirmed } = line;
      if (line.cleared) return undefined;
      // Only a proof by blind trials carries over. Any other drop is tested again by each run.
      if (confirmed?.by !== "edit") continue;
      const old = this.oldVersionIn(confirmed);
      if (old && (ref ?? old) === old) return { ...confirmed, old };
    }
  }
}

/**
 * The runs that the gate uses: recent ones that passed, and recent ones that hold a proof of harm
 * or were undecided.
 */
function relevantRuns(
  history: EvalRunRecord[],
  countsAsPassing: (line: EvalRunRecord) => boolean,
): EvalRunRecord[] {
  const lines = filtered(history, (line) => line.skillHash !== undefined && !line.narrowed);
  const passing = filtered(lines, countsAsPassing);
  const failed = lines.filter((line) =>
    (line.confirmed || line.verdict === "undecided") && !countsAsPassing(line)
  );
  // Always keep the first run and the best one. Otherwise a slow decline would go unnoticed, once
  // the good runs were no longer recent.
  const kept = new Set([
    passing[0],
    bestRun(passing),
    ...passing.slice(-RECENT_RUNS),
    ...failed.slice(-RECENT_RUNS),
  ]);
  return lines.filter((line) => kept.has(line));
}

/** Whether `run` failed every check that the first argument proved to be broken. */
function hasLossOf({ confirmed }: EvalRunRecord, run?: EvalRunRecord): boolean {
  const tasks = byFingerprint(run ?? {});
  return run !== undefined && confirmed !== undefined &&
    provenChecks(confirmed).every(({ fingerprint, check }) =>
      rateOf(tallyOf(tasks.get(fingerprint), check)) < 1
    );
}

/** A stand-in run for the merge base that a recorded run failed against. */
function baseRunOf(line: EvalRunRecord): EvalRunRecord {
  const id = versionIdOf(line.base!)!;
  const tasks = line.reruns?.find(({ version }) => version === id)?.tasks ?? [];
  return { ...line, ...line.base, runId: refKeyOf(id), tasks, confirmed: undefined };
}
