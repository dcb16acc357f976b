import {
  type Confirmation,
  type EvalRunRecord,
  isComplete,
  keyOf,
  type TaskOutcome,
  type Verdict,
} from "../../evals/record.ts";
import { round } from "../../support/numbers.ts";
import {
  byFingerprint,
  type CheckRef,
  checksOf,
  hasFailed,
  provenChecks,
  tallyOf,
} from "../rates.ts";
import { type Drop, suiteStillDown, testAlarm } from "./alarm.ts";
import { FAILS_ANYWAY, findFixes, stillBroken, testChecks, type TestResult } from "./checkTest.ts";
import { Comparison, type Steering } from "./comparison.ts";
import { CannotRunOld, type ExtraTrials, type NoOldVersion } from "./extraTrials.ts";
import type { ProvenBreak, Version, VersionHistory } from "./past.ts";
import { Stake } from "./stake.ts";
import { testSuite } from "./suiteTest.ts";

/** The reason for a verdict. */
export type Basis =
  /** Blind trials proved that the edit did harm, in this run or in an earlier one. */
  | "edit"
  | "already-confirmed"
  /** The drop is real: tasks keep failing, or the agent always gives the same results. */
  | "stays-broken"
  | "deterministic"
  /** The drop does not fail the run: the tasks are flaky, or nothing ties them to the edit. */
  | "flaky"
  | "not-the-edit"
  /** No blind trials could be run, for one of these reasons. */
  | Exclude<NoOldVersion, "same-version">
  | "confirm-never"
  | "no-agent"
  | "no-task-data"
  /** Reasons that compare.ts and decide.ts find without the gate. */
  | "accepted"
  | "baseline"
  | "timeouts";

export interface Ruling {
  verdict: Verdict;
  basis?: Basis;
  /** The version that the broken tasks pass on, or that the suite is down from. */
  old?: Version;
  broken: CheckRef[];
  fixed: CheckRef[];
  /** The proof of harm, in the form that the history stores. */
  confirmed?: Confirmation;
  /** Set if this run showed that a break which an earlier run proved is gone. */
  cleared?: true;
}

export interface GateOptions {
  threshold: number;
  /** Whether one broken check is a regression, whatever the suite's size and whatever was fixed. */
  isStrict: boolean;
  /** Whether the old version is a merge base. If so, tasks with no history are compared too. */
  isBase: boolean;
  steering: Steering;
}

/**
 * Tests a run against earlier versions of the skill. All its tests for harm share one stake, so the
 * chance of blaming a harmless edit stays at most 2 in 100, however many versions are tried.
 */
export class Gate {
  readonly #run: EvalRunRecord;
  readonly #trials: ExtraTrials;
  readonly #options: GateOptions;
  readonly #stake: Stake;
  /** Why an old version that was needed could not be run. */
  missing?: Exclude<NoOldVersion, "same-version">;

  constructor(run: EvalRunRecord, trials: ExtraTrials, options: GateOptions) {
    this.#run = run;
    this.#trials = trials;
    this.#options = options;
    this.#stake = new Stake(trials, true);
  }

  /**
   * The drop that raises the alarm. If one broken check is a regression, but the old version cannot
   * be run to look for it, the alarm has to do that job.
   */
  get alarmThreshold(): number {
    return this.missing && this.#options.isStrict ? 0 : this.#options.threshold;
  }

  /**
   * Tests whether an edit broke more tasks than the threshold allows, or lowered the pass rate of
   * the whole suite. `best` is the version of the best run. Give it only if this run is more than
   * the threshold below that run.
   */
  async testEdit(past: VersionHistory, best?: Version): Promise<Ruling> {
    const { proven } = past;
    const isWhole = proven?.tasks.length === 0;
    if (isWhole && await suiteStillDown(this.#compare(proven.old, past), this.#options.threshold)) {
      const { old, ...confirmed } = proven;
      const basis = "already-confirmed";
      return { verdict: "regression", basis, old, broken: [], fixed: [], confirmed };
    }
    const known = proven ? await this.#stillBroken(proven, past) : [];
    const isCleared = proven && known.length === 0 && isComplete(this.#run) && !this.missing;

    let ruling: Ruling = { verdict: "pass", broken: [], fixed: [] };
    let isUndecided = false;
    for (const old of this.#oldVersionsIn(past, best)) {
      const found = await this.#unlessMissing(() =>
        this.#testAgainst(this.#compare(old, past), old === proven?.old ? known : [])
      );
      if (found?.verdict === "regression") return found;
      isUndecided ||= found?.verdict === "undecided";
      if (found && found.broken.length > ruling.broken.length) ruling = found;
    }
    if (isUndecided) return { ...ruling, verdict: "undecided" };
    return isCleared && !ruling.confirmed ? { ...ruling, cleared: true } : ruling;
  }

  /**
   * Decides on a drop that was not proven to come from an edit. It can be a regression only if the
   * old version is missing, or if `trustsRecord` is set. That is not set when, for example, another
   * judge graded the earlier run.
   */
  async testAlarm(
    past: VersionHistory,
    drop: Drop,
    trustsRecord: boolean,
  ): Promise<Partial<Ruling>> {
    const threshold = this.alarmThreshold;
    const old = past.find(drop.reference) ?? past.current;
    // Only the old version could clear an edit. Without it, any drop that repeats must stand.
    const grounds = this.missing ? "any" : trustsRecord ? "record" : "none";
    const { basis, down } = await testAlarm(this.#compare(old, past), drop, threshold, grounds);
    if (!down) return { verdict: "noise", basis };
    const by = this.missing ? "unexplained" : "stays-broken";
    const confirmed = confirmationOf(by, drop.reference, drop.size, down);
    return { verdict: "regression", basis: this.missing ?? basis, broken: down, confirmed };
  }

  /**
   * Tests for a gain, by running the tests for harm with passes and failures swapped. Returns the
   * fixed tasks, an empty list if only the suite as a whole is up, or nothing if no gain is shown.
   */
  testGain(past: VersionHistory, old: Version): Promise<CheckRef[] | undefined> {
    const { threshold, steering } = this.#options;
    const mirror = this.#compare(old, past).mirrored();
    const tasks = this.#comparable(mirror);
    return this.#unlessMissing(async () => {
      const stake = new Stake(this.#trials, false);
      const found = await testChecks(mirror, { needed: 1, tasks, tries: 1, stake, steering });
      if (found.result === "found") return found.broken;
      const whole = { threshold, steering, stake };
      return await testSuite(mirror, tasks, whole) === "found" ? [] : undefined;
    });
  }

  async #stillBroken(proven: ProvenBreak, past: VersionHistory): Promise<CheckRef[]> {
    const comparison = this.#compare(proven.old, past);
    const units = provenChecks(proven).filter((unit) => comparison.original(unit).trials > 0);
    return await this.#unlessMissing(() => stillBroken(comparison, units)) ??
      units.filter((unit) => hasFailed(comparison.allOnCurrent(unit)));
  }

  /**
   * The versions to test against, in order: the one that an earlier proof used, the best run's, and
   * the reference version of the suite and of each failing check.
   */
  #oldVersionsIn(past: VersionHistory, best?: Version): Version[] {
    const failing = past.earlier.length === 0
      ? []
      : this.#run.tasks!.flatMap((task) =>
        checksOf(task).filter(({ check }) => hasFailed(tallyOf(task, check)))
      );
    const held = failing.length === 0
      ? []
      : [past.old, ...failing.map((unit) => past.referenceFor(unit))];
    // The best run's version usually goes first: it is more recent, which leaves `blame` a smaller
    // diff. With a flaky agent it goes last, since that run may only have been lucky.
    const versions = past.noise.includes("grades") ? [...held, best] : [best, ...held];
    return [...new Set([past.proven?.old, ...versions])]
      .filter((version): version is Version => past.earlier.includes(version!));
  }

  async #testAgainst(comparison: Comparison, known: CheckRef[]): Promise<Ruling> {
    const { threshold, steering } = this.#options;
    const { old, past } = comparison;
    const { result, broken, fixed } = await this.#countBroken(comparison, known);
    const whole = result !== "found" && old === past.old
      ? await testSuite(comparison, this.#comparable(comparison), {
        threshold,
        steering,
        stake: this.#stake,
      })
      : "none";

    const ruling: Ruling = { verdict: "pass", old, broken, fixed };
    if (result === "found" || whole === "found") ruling.verdict = "regression";
    else if (result === "undecided" || whole === "undecided") ruling.verdict = "undecided";
    if (broken.length === 0 && whole !== "found") return ruling;

    // The proof is stored even if the loss is within the threshold, so later runs can name it.
    const size = (broken.length - fixed.length) / this.#run.taskCount;
    return {
      ...ruling,
      basis: broken === known && whole !== "found" ? "already-confirmed" : "edit",
      confirmed: confirmationOf("edit", old.run, size, whole === "found" ? [] : broken),
    };
  }

  /**
   * Looks for broken tasks, and for fixed tasks that make up for them. It stops when the net loss
   * is over the threshold, or when no more broken tasks can be found. `known` were proven earlier.
   */
  async #countBroken(
    comparison: Comparison,
    known: CheckRef[],
  ): Promise<Pick<Ruling, "broken" | "fixed"> & { result: TestResult }> {
    const { threshold, isStrict, isBase, steering } = this.#options;
    const { old, past } = comparison;
    const { tasks: all, taskCount } = this.#run;
    const comparable = this.#comparable(comparison);
    // The threshold is a share of the suite's earlier size, so adding tasks does not let an edit
    // break more.
    const size = isBase
      ? taskCount
      : Math.min(taskCount, past.passingRuns.at(-1)?.taskCount ?? Infinity);
    // An error must never cause a regression. An unjudged task that used to fail might have been
    // fixed, so each one allows one more broken task.
    const unjudged = all!.filter((task) => task.trials === 0 && hasFailed(old.tally(task)));
    const allowed = isStrict ? 0 : Math.floor(round(threshold * size, 9)) + unjudged.length;
    const fixes = (wanted: number): Promise<CheckRef[]> =>
      findFixes(comparison, isStrict ? [] : comparable, wanted);

    const tasks = comparable.filter((task) =>
      !known.some((unit) => unit.fingerprint === task.fingerprint)
    );
    let [broken, fixed] = [known, await fixes(0)];
    for (;;) {
      const needed = allowed + 1 + fixed.length - known.length;
      if (needed > 0) {
        const tries = isBase ? FAILS_ANYWAY : 1;
        const stake = this.#stake;
        const found = await testChecks(comparison, { needed, tasks, tries, stake, steering });
        if (found.result !== "found") return { result: found.result, broken, fixed };
        broken = [...known, ...found.broken];
      }
      fixed = await fixes(broken.length - allowed);
      if (broken.length - fixed.length > allowed) return { result: "found", broken, fixed };
    }
  }

  /**
   * The tasks to compare. A new task that passes is left out, since it cannot show harm. A new task
   * that fails is kept, so that the old version can be tried on it.
   */
  #comparable(comparison: Comparison): TaskOutcome[] {
    const { old, past } = comparison;
    const last = past.passingRuns.at(-1);
    const usual = byFingerprint(last && !this.#options.isBase ? last : this.#run);
    return comparison.tasks.filter((task) =>
      usual.has(task.fingerprint) || old.tally(task).trials > 0 ||
      hasFailed(comparison.original(task))
    );
  }

  #compare(old: Version, past: VersionHistory): Comparison {
    return new Comparison(this.#run.tasks!, old, past, this.#trials);
  }

  /**
   * Runs `test`, and returns undefined if it needs an old version that cannot be run. The reason is
   * saved in `missing`, unless it is that the old version is the same as the current one.
   */
  async #unlessMissing<T>(test: () => Promise<T>): Promise<T | undefined> {
    try {
      return await test();
    } catch (error) {
      if (!(error instanceof CannotRunOld)) throw error;
      if (error.why !== "same-version") this.missing = error.why;
    }
  }
}

function confirmationOf(
  by: Confirmation["by"],
  below: EvalRunRecord,
  drop: number,
  broken: CheckRef[],
): Confirmation {
  return {
    by,
    below: keyOf(below),
    drop: round(drop, 12),
    tasks: broken.map(({ fingerprint }) => fingerprint),
    checks: broken.map(({ check }) => check ?? null),
  };
}
