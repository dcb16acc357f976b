import { exceeds, round, sum } from "../../support/numbers.ts";
import {
  type Confirmation,
  type EvalRunRecord,
  isComplete,
  type Noise,
  sameModels,
  type Verdict,
} from "../../evals/record.ts";
import type { TaskRun } from "../../evals/run.ts";
import { CutShort, Evidence, type Extra, noiseIn, type RunTrial, strongest } from "./evidence.ts";
import { type Flips, flipsIn } from "./flips.ts";
import type { Finding } from "./inquiry.ts";
import { type Drop, findDrops } from "./reference.ts";
import { outweighs, standingRegression } from "./standing.ts";
import { isWorse, type Unit, unitsOf } from "./units.ts";

export type Confirm = "auto" | "always" | "never";

/** Why no evidence could be had, so that the rule decided alone. */
export type NoEvidence =
  | "confirm-never"
  | "no-agent"
  | "no-task-data"
  | "old-version-missing"
  | "command-ignores-skill"
  | "already-confirmed";

/** How the gate runs extra trials. It does no I/O of its own. */
export interface TrialSource {
  current: RunTrial;
  on(reference: EvalRunRecord): Promise<RunTrial | NoEvidence>;
}

export interface GateInput {
  run: EvalRunRecord;
  /** The run's own trials. */
  tasks: TaskRun[];
  /** The runs that it must not fall below. */
  candidates: EvalRunRecord[];
  /** The runs from the accepted one on, which tell what is usual. */
  history: EvalRunRecord[];
  accepted?: EvalRunRecord;
  threshold: number;
  confirm: Confirm;
  trials?: TrialSource;
}

interface Ruling {
  verdict: Verdict;
  drop?: Drop;
  basis?: Finding | NoEvidence;
  excused?: Unit[];
  /** With `inconclusive`, the last error of an extra trial on each version. */
  errors?: { current?: string; old?: string };
}

export interface GateResult extends Ruling, Flips {
  /** The extra trials on the current version. */
  extra: Extra[];
  /** How many extra trials were judged, on every version. */
  extraTrials: number;
  confirmed?: Confirmation;
  noise?: Noise;
}

/**
 * Decides whether a run is a regression. A drop of more than the threshold
 * raises the alarm, and only evidence of noise dismisses it.
 */
export function runGate(input: GateInput): Promise<GateResult> {
  return new Gate(input).decide();
}

class Gate {
  readonly #input: GateInput;
  readonly #current?: Evidence;
  /** The extra trials on each older version, by its hash. */
  readonly #older = new Map<string | undefined, Evidence>();
  readonly #standing?: Confirmation;
  readonly #noiseInRepeats?: Noise;
  /** What was known of this agent's noise before any extra trial. */
  readonly #knownNoise?: Noise;

  constructor(input: GateInput) {
    const { run, tasks, trials, history, accepted } = this.#input = input;
    this.#current = trials && new Evidence(trials.current, tasks);
    const alike = history.filter((earlier) => sameModels(earlier, run));
    // Accepting a regression makes it the normal state, and a narrowed run's is not the suite's.
    const telling = alike.filter((earlier) => earlier !== accepted && !earlier.narrowed);
    this.#standing = standingRegression(run, telling);
    this.#noiseInRepeats = strongest(tasks.map((task) => noiseIn(task.trials)));
    this.#knownNoise = strongest([this.#noiseInRepeats, ...alike.map(({ noise }) => noise)]);
  }

  async decide(): Promise<GateResult> {
    const { run, candidates, confirm, threshold } = this.#input;
    const drops = findDrops(run, candidates);
    let ruling: Ruling = drops.tasks ? await this.#rule(drops.tasks) : { verdict: "first-run" };
    if (confirm === "never" || !this.#current) return this.#resultOf(ruling);

    // A task that already fails can lose the rest of its checks unseen. With
    // one check a task, this alarm would be the same as the first.
    const hasChecks = run.tasks?.some((task) => (task.checks?.length ?? 0) > 1);
    if (drops.checks && hasChecks && (ruling.verdict === "pass" || ruling.verdict === "noise")) {
      const byChecks = await this.#rule(drops.checks);
      if (byChecks.verdict !== "pass" && byChecks.verdict !== ruling.verdict) {
        ruling = byChecks;
      }
    }
    const terms = {
      threshold,
      isRandom: this.#knownNoise !== undefined,
      isStrict: confirm === "always",
    };
    if (ruling.verdict === "pass" && this.#standing && outweighs(this.#standing, run, terms)) {
      ruling = { ...ruling, verdict: "regression", basis: "already-confirmed" };
    }
    return this.#resultOf(ruling);
  }

  async #rule(drop: Drop): Promise<Ruling> {
    const { run, threshold, confirm, trials, history, accepted } = this.#input;
    const { reference } = drop;
    const current = this.#current;
    const alarm = exceeds(drop.size, threshold);
    const edited = reference.skillHash !== run.skillHash;
    const asked = confirm === "always" && edited &&
      unitsOf(reference, run, drop.level).some(isWorse);
    if (!alarm && !asked) return { verdict: "pass", drop };

    const alone = (basis: NoEvidence): Ruling => ({
      verdict: alarm ? "regression" : "pass",
      drop,
      basis,
    });
    if (confirm === "never") return alone("confirm-never");
    if (!current) return alone("no-agent");
    if (drop.shared === 0) return alone("no-task-data");
    if (this.#standing) return alone("already-confirmed");
    if (edited && !this.#older.has(reference.skillHash)) {
      const runOld = await trials!.on(reference);
      if (typeof runOld === "string") return alone(runOld);
      this.#older.set(reference.skillHash, new Evidence(runOld));
    }

    const old = this.#older.get(reference.skillHash);
    const sound = history.filter((earlier) =>
      isComplete(earlier) && (!earlier.confirmed || earlier === accepted)
    );
    // Most runs raise no alarm, and need not load the statistics.
    const { inquire } = await import("./inquiry.ts");
    try {
      const { basis, excused } = await inquire({
        run,
        drop,
        threshold,
        sound,
        current,
        old,
        knownNoise: this.#knownNoise,
      });
      const isDismissed = basis === "flaky" || basis === "lucky";
      return {
        verdict: !isDismissed ? "regression" : alarm ? "noise" : "pass",
        drop,
        basis,
        excused,
      };
    } catch (error) {
      if (!(error instanceof CutShort)) throw error;
      const errors = { current: current.lastError, old: old?.lastError };
      return { verdict: "inconclusive", drop, errors };
    }
  }

  #resultOf(ruling: Ruling): GateResult {
    const { verdict, drop, basis, excused } = ruling;
    const current = this.#current;
    const old = this.#older.get(drop?.reference.skillHash);
    const flips = flipsIn(this.#input.run, {
      drop,
      isNoise: verdict === "noise",
      excused,
      current,
      old,
    });
    const evidence = [...this.#older.values(), ...current ? [current] : []];
    return {
      ...ruling,
      ...flips,
      extra: current?.all ?? [],
      extraTrials: sum(evidence.map(({ all }) => all.length)),
      noise: strongest([this.#noiseInRepeats, ...evidence.map(({ noise }) => noise)]),
      confirmed: basis === "edit" || basis === "outlier" || basis === "stays-broken"
        ? {
          by: basis,
          drop: round(drop!.size, 12),
          tasks: flips.broken.map(({ fingerprint }) => fingerprint),
        }
        : verdict === "regression" && basis === "already-confirmed"
        ? this.#standing
        : undefined,
    };
  }
}
