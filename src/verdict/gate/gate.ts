import {
  type Confirmation,
  type EvalRunRecord,
  isComplete,
  keyOf,
  type TaskOutcome,
  type Verdict,
} from "../../evals/record.ts";
import { round } from "../../support/numbers.ts";
import { suiteStillDown, testAlarm } from "./alarm.ts";
import { FAILS_ANYWAY, findFixes, stillBroken, testChecks, type TestResult } from "./checkTest.ts";
import { Comparison, hasFailed } from "./comparison.ts";
import type { Drop } from "./drop.ts";
import { CannotRunOld, type ExtraTrials, type NoOldVersion } from "./extraTrials.ts";
import type { Past, ProvenBreak, Version } from "./past.ts";
import { Stake } from "./stake.ts";
import type { Steering } from "./steering.ts";
import { testSuite } from "./suiteTest.ts";
import { byFingerprint, checksOf, tallyOf, type Unit, unitsIn } from "./units.ts";

/** What a verdict rests on. */
export type Basis =
  /** Blind trials convicted the edit, in this run or in an earlier one. */
  | "edit"
  | "already-confirmed"
  /** The alarm stands, by the tasks' records or since the agent shows no chance. */
  | "stays-broken"
  | "deterministic"
  /** The alarm was dismissed, since the tasks are flaky or though they still fail. */
  | "flaky"
  | "not-the-edit"
  /** Why the edit could not be tried blind. */
  | Exclude<NoOldVersion, "same-version">
  | "confirm-never"
  | "no-agent"
  | "no-task-data"
  /** Found outside the gate. */
  | "accepted"
  | "baseline"
  | "timeouts";

export interface Ruling {
  verdict: Verdict;
  basis?: Basis;
  /** The version that the broken tasks pass on, or that the suite is down from. */
  old?: Version;
  broken: Unit[];
  fixed: Unit[];
  /** What the history keeps of a proof, and whether this run has cleared an earlier one. */
  confirmed?: Confirmation;
  cleared?: true;
}

export interface GateOptions {
  threshold: number;
  /** Whether one broken check is a regression, whatever the suite's size and whatever was fixed. */
  isStrict: boolean;
  /** Whether the old version is a merge base. It may have no record, yet every task counts. */
  isBase: boolean;
  steering: Steering;
}

/**
 * Tries a run against the versions before it. A run has one gate, so one stake bounds the
 * chance of a false conviction at 2 in 100, however many old versions it is held to.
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
   * Whether an edit did harm: by breaking more tasks than it may, or by dulling the whole suite.
   * `best` is the version of the best run, if this one is far enough below that to raise the alarm.
   */
  async testEdit(past: Past, best?: Version): Promise<Ruling> {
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
   * Rules on an alarm that no edit was convicted of. It can stand only if `trustsRecord`: a record
   * from another judge, say, is no standard for this run.
   */
  async testAlarm(past: Past, drop: Drop, trustsRecord: boolean): Promise<Partial<Ruling>> {
    const { threshold } = this.#options;
    const old = past.find(drop.reference) ?? past.own;
    const grounds = !trustsRecord ? "none" : this.missing ? "any" : "record";
    const { basis, down } = await testAlarm(this.#compare(old, past), drop, threshold, grounds);
    if (!down) return { verdict: "noise", basis };
    const by = this.missing ? "unexplained" : "stays-broken";
    const confirmed = confirmationOf(by, drop.reference, drop.size, down);
    return { verdict: "regression", basis: this.missing ?? basis, broken: down, confirmed };
  }

  /** The tasks that an edit fixed, by the same tests mirrored; nothing if no gain is shown. */
  testGain(past: Past, old: Version): Promise<Unit[] | undefined> {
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

  async #stillBroken(proven: ProvenBreak, past: Past): Promise<Unit[]> {
    const comparison = this.#compare(proven.old, past);
    const units = unitsIn(proven).filter((unit) => comparison.first(unit).trials > 0);
    return await this.#unlessMissing(() => stillBroken(comparison, units)) ??
      units.filter((unit) => hasFailed(comparison.now(unit)));
  }

  /** The old version, the best run's, and any other that a failing check is held to. */
  #oldVersionsIn(past: Past, best?: Version): Version[] {
    const failing = past.earlier.length === 0
      ? []
      : this.#run.tasks!.flatMap((task) =>
        checksOf(task).filter(({ check }) => hasFailed(tallyOf(task, check)))
      );
    const held = failing.length === 0
      ? []
      : [past.old, ...failing.map((unit) => past.holderOf(unit))];
    // The best run is nearer, which suits `blame`. If the agent is flaky, it may only have been lucky.
    const versions = past.noise.includes("grades") ? [...held, best] : [best, ...held];
    return [...new Set([past.proven?.old, ...versions])]
      .filter((version): version is Version => past.earlier.includes(version!));
  }

  async #testAgainst(comparison: Comparison, known: Unit[]): Promise<Ruling> {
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

    const results = [result, whole];
    const size = (broken.length - fixed.length) / this.#run.taskCount;
    const isProven = broken.length > 0 || whole === "found";
    return {
      verdict: results.includes("found")
        ? "regression"
        : results.includes("undecided")
        ? "undecided"
        : "pass",
      basis: !isProven
        ? undefined
        : broken !== known || whole === "found"
        ? "edit"
        : "already-confirmed",
      old,
      broken,
      fixed,
      confirmed: isProven
        ? confirmationOf("edit", old.run, size, whole === "found" ? [] : broken)
        : undefined,
    };
  }

  /** Looks for broken tasks until there are too many, less those that are fixed, or no more. */
  async #countBroken(
    comparison: Comparison,
    known: Unit[],
  ): Promise<Pick<Ruling, "broken" | "fixed"> & { result: TestResult }> {
    const { threshold, isStrict, isBase, steering } = this.#options;
    const { old, past } = comparison;
    const { tasks: all, taskCount } = this.#run;
    const comparable = this.#comparable(comparison);
    // Tasks that came with the edit do not widen what it may break.
    const size = isBase ? taskCount : Math.min(taskCount, past.usual.at(-1)?.taskCount ?? Infinity);
    // An error must not make a regression, so an unjudged task counts as passed, and so as fixed.
    const unjudged = all!.filter((task) => task.trials === 0 && hasFailed(old.tally(task)));
    const allowed = isStrict ? 0 : Math.floor(round(threshold * size, 9)) + unjudged.length;
    const fixes = (wanted: number): Promise<Unit[]> =>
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

  /** A new task that passes says nothing of the edit. One that fails is tried on the old version. */
  #comparable(comparison: Comparison): TaskOutcome[] {
    const { old, past } = comparison;
    const last = past.usual.at(-1);
    const usual = byFingerprint(last && !this.#options.isBase ? last : this.#run);
    return comparison.tasks.filter((task) =>
      usual.has(task.fingerprint) || old.tally(task).trials > 0 || hasFailed(comparison.first(task))
    );
  }

  #compare(old: Version, past: Past): Comparison {
    return new Comparison(this.#run.tasks!, old, past, this.#trials);
  }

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
  broken: Unit[],
): Confirmation {
  return {
    by,
    below: keyOf(below),
    drop: round(drop, 12),
    tasks: broken.map(({ fingerprint }) => fingerprint),
    checks: broken.map(({ check }) => check ?? null),
  };
}
