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
import { pooled, type Tally, varies } from "../rates.ts";
import { differenceOf } from "./steering.ts";
import { byFingerprint, rateOf, tallyOf, type Unit, unitsIn } from "./units.ts";

/** A version of the skill, with the results that earlier commands had on it. */
export class Version {
  readonly #outcomes = new Map<string, TaskOutcome[]>();

  /** `run` is its latest, and says where its files are. A git ref's is no line of the history. */
  constructor(readonly id: string, public run: EvalRunRecord) {}

  add(tasks: readonly TaskOutcome[] = []): this {
    for (const task of tasks) {
      const { fingerprint } = task;
      this.#outcomes.get(fingerprint)?.push(task) ?? this.#outcomes.set(fingerprint, [task]);
    }
    return this;
  }

  tally({ fingerprint, check }: Unit): Tally {
    return pooled(this.#outcomes.get(fingerprint)?.map((task) => tallyOf(task, check)) ?? []);
  }
}

/** A break that an earlier run of this version proved, and that no run has cleared since. */
export interface ProvenBreak extends Confirmation {
  old: Version;
}

/** The runs that say what is usual. Older ones add little, and the model may have changed since. */
const RECENT_RUNS = 50;
/** A version is shown to be better at this many standard errors, which luck gives 1 time in 700. */
const BEYOND_LUCK = 3;

/** What `confirmed.below` calls the version at a git ref. */
export const refKeyOf = (id: string): string => `ref:${id}`;

/** What the history says of each check of a run, and which version each is held to. */
export class Past {
  /** The recent runs that passed the gate or were accepted, oldest first. */
  readonly usual: EvalRunRecord[];
  /** This version. */
  readonly own: Version;
  /** The versions before this one first passed. So to restore a version is never a new edit. */
  readonly earlier: Version[];
  /** The old version of the suite as a whole. It is `own` if there is no edit to test. */
  readonly old: Version;
  readonly proven?: ProvenBreak;
  /** How the recent runs saw the agent vary. */
  readonly noise: Noise[];
  readonly #versions = new Map<string, Version>();
  readonly #outcomes: Map<string, TaskOutcome>[];

  /** With `ref`, that version is the only old one, and the history just adds to its record. */
  constructor(
    run: EvalRunRecord,
    history: EvalRunRecord[],
    accepted: (EvalRunRecord | undefined)[],
    ref?: Version,
  ) {
    const isUsual = (line: EvalRunRecord): boolean =>
      isComplete(line) && (line.verdict !== "regression" || accepted.includes(line));
    const lines = linesThatCount(history, isUsual);

    if (ref) this.#versions.set(ref.id, ref);
    for (const line of lines) {
      // A branch that failed against its merge base goes on being held to that version, unless the
      // user had accepted that loss.
      if (line.base && !isUsual(line) && !ref && !accepted.some((run) => hasLossOf(line, run))) {
        this.#versionOf(baseRunOf(line));
      }
      if (!isUsual(line)) continue;
      const version = this.#versionOf(line).add(line.tasks);
      if (version !== ref) version.run = line;
    }
    this.own = this.#versionOf(run);
    for (const line of lines) {
      // The trials of an undecided run lead the next one straight to its suspects.
      const isSound = isUsual(line) || (line.verdict === "undecided" && line === lines.at(-1));
      for (const { version, tasks } of line.reruns ?? []) {
        const isOldSide = line.confirmed?.by === "edit" && version !== versionIdOf(line);
        if (isSound || isOldSide) this.#versions.get(version)?.add(tasks);
      }
    }

    const versions = [...this.#versions.values()];
    this.usual = lines.filter(isUsual);
    this.#outcomes = this.usual.map(byFingerprint);
    this.noise = lines.flatMap(({ noise }) => noise ?? []);
    const sinceAccept = lines.slice(lines.findLastIndex((line) => accepted.includes(line)) + 1);
    this.proven = this.#provenIn(sinceAccept.filter(({ agent }) => agent === run.agent), ref);

    const before = ref ? [ref] : versions.slice(0, versions.indexOf(this.own));
    this.earlier = [...new Set([...before, this.proven?.old ?? this.own])]
      .filter((version) => version !== this.own);
    // Luck must not move the old version, or a harmful edit could become the standard.
    const isShownBetter = (later: Version, old: Version): boolean =>
      !later.run.confirmed &&
      -differenceOf(run.tasks!.map((task) => [old.tally(task), later.tally(task)])).z >=
        BEYOND_LUCK;
    this.old = ref ??
      [...before, this.own].reduce((old, later) => isShownBetter(later, old) ? later : old);
  }

  /** Whether a task has both passed and failed on any one version. */
  isFlaky(unit: Unit): boolean {
    return [...this.#versions.values()].some((version) => varies(version.tally(unit)));
  }

  /** The version that a run tested, if it is among these. */
  find(run: EvalRunRecord): Version | undefined {
    return this.#versions.get(versionIdOf(run) ?? "");
  }

  /** The version that a proof was made against, if it is among these. */
  versionBelow({ below }: Confirmation): Version | undefined {
    const run = this.usual.find((run) => keyOf(run) === below);
    return run
      ? this.find(run)
      : [...this.#versions.values()].find(({ id }) => refKeyOf(id) === below);
  }

  /** The version that a check is held to: the old one, unless that fails it and another did not. */
  holderOf(unit: Unit): Version {
    const passes = (version: Version): boolean => {
      const { passes, trials } = version.tally(unit);
      return passes > trials / 2;
    };
    const old = this.old === this.own ? this.earlier.at(-1)! : this.old;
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

  /** A check's earlier trials on each version, from the one that it is held to, to this one. */
  recordOf(unit: Unit): Tally[] {
    return [...this.earlier.slice(this.earlier.indexOf(this.holderOf(unit))), this.own]
      .map((version) => version.tally(unit));
  }

  /** How it did in each usual run that had it, without the extra trials. */
  resultsOf({ fingerprint, check }: Unit): (Tally & { run: EvalRunRecord })[] {
    return this.usual.map((run, i) => ({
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
      if (versionIdOf(line) !== this.own.id) continue;
      const { confirmed } = line;
      if (line.cleared) return undefined;
      // Only blind trials are proof. An alarm that stood on the record is tested anew by each run.
      if (confirmed?.by !== "edit") continue;
      const old = this.versionBelow(confirmed);
      if (old && (ref ?? old) === old) return { ...confirmed, old };
    }
  }
}

/** The recent runs that say what is usual, and the recent ones that hold a proof or are undecided. */
function linesThatCount(
  history: EvalRunRecord[],
  isUsual: (line: EvalRunRecord) => boolean,
): EvalRunRecord[] {
  const lines = history.filter((line) => line.skillHash !== undefined && !line.narrowed);
  const usual = lines.filter(isUsual);
  const failed = lines.filter((line) =>
    !isUsual(line) && (line.confirmed || line.verdict === "undecided")
  );
  // The first run and the best never lapse, or a slow decay would outlast them.
  const kept = new Set([
    usual[0],
    bestRun(usual),
    ...usual.slice(-RECENT_RUNS),
    ...failed.slice(-RECENT_RUNS),
  ]);
  return lines.filter((line) => kept.has(line));
}

/** Whether a run had failed every check that a line's proof names. */
function hasLossOf({ confirmed }: EvalRunRecord, run?: EvalRunRecord): boolean {
  const tasks = byFingerprint(run ?? {});
  return run !== undefined && confirmed !== undefined &&
    unitsIn(confirmed).every(({ fingerprint, check }) =>
      rateOf(tallyOf(tasks.get(fingerprint), check)) < 1
    );
}

/** The merge base that a line fell below, in the shape of a run. */
function baseRunOf(line: EvalRunRecord): EvalRunRecord {
  const id = versionIdOf(line.base!)!;
  const tasks = line.reruns?.find(({ version }) => version === id)?.tasks ?? [];
  return { ...line, ...line.base, runId: refKeyOf(id), tasks, confirmed: undefined };
}
