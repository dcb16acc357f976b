import { type EvalRunRecord, sameSeries, versionIdOf } from "../../evals/record.ts";
import type { Trial } from "../../evals/trial.ts";
import { type Drop, unitsIn } from "./drop.ts";
import type { Evidence, Runnable } from "./evidence.ts";
import type { Case, HarmOdds } from "../weighing/explanations.ts";
import { type Tally, tempered } from "../weighing/rates.ts";
import { trackRecords } from "./trackRecord.ts";
import { byFingerprint, onePerTask, tallyOf, type Unit } from "./units.ts";
import type { Finding, Side } from "../weighing/weigh.ts";

export type Confirm = "auto" | "always" | "never";

/** Why no extra trials could be had. */
export type NoEvidence =
  | "confirm-never"
  | "no-agent"
  | "old-version-missing"
  | "command-ignores-skill";

/** Runs one fresh trial of a task. */
export type RunTrial = (fingerprint: string) => Promise<Trial>;

/** How the gate runs extra trials. It does no I/O of its own. */
export interface TrialSource {
  concurrency: number;
  current: RunTrial;
  on(reference: EvalRunRecord): Promise<RunTrial | NoEvidence | "same-version">;
}

export interface GateInput {
  run: EvalRunRecord;
  /** The runs that it must not fall below. */
  candidates: EvalRunRecord[];
  /** The runs that tell what is usual, oldest first. */
  history: EvalRunRecord[];
  /** The earlier runs of its own series, though it may be held to another. */
  own: EvalRunRecord[];
  accepted?: EvalRunRecord;
  /** Set when a gain has been looked for already. */
  skipsGain?: boolean;
  /** Whether the one candidate ran alongside this run, as with `--against`. */
  isAlongside?: boolean;
  /** Whether earlier runs saw this agent give two results for one task. */
  isRandom: boolean;
  threshold: number;
  confirm: Confirm;
  trials?: TrialSource;
}

/** The odds of harm before any trial: how often, beside no harm, each is the case. */
const ODDS = {
  edit: 0.25,
  /** The model behind an agent can change without notice, though an edit is the likelier cause. */
  other: 0.12,
  otherBesideEdit: 0.015,
  /** The agent or the judge was changed. */
  newModel: 0.5,
  /** This version was already found to be harmed. */
  standing: 10,
  /** Edits are made to help. */
  gain: { edit: 0.5, other: 0.02 },
};
/** The odds at which harm is ruled out. To dismiss the rule's own alarm takes more. */
const RULED_OUT = { alarm: 0.01, otherwise: 0.04 };
const MOST_TRIALS = 40;
/** The least loss that counts as harm, in tasks, however low the threshold. */
const LEAST_LOSS = 0.4;

/** A task that has probably lost or gained this much of a pass has really changed. */
export const REAL_CHANGE = 0.45;

export interface Ask {
  /** A gain is weighed as harm is, with passes and failures swapped. */
  isGain?: boolean;
  /** The share of the suite that may be lost. */
  tolerance: number;
  isStanding?: boolean;
  isAlarm?: boolean;
  /** Whether to go by the history alone. */
  isFree?: boolean;
}

/** A task, with its extra trials on each version. */
export interface Tested extends Unit {
  current: Tally;
  old: Tally;
  /** How much of a whole pass it has probably lost, or gained. */
  change: number;
}

/** Puts the questions about one run to the weighing, and runs the trials that it asks for. */
export class Inquiry {
  readonly #old = new Map<EvalRunRecord, Promise<Runnable | NoEvidence | "same-version">>();

  constructor(readonly input: GateInput, readonly evidence: Evidence) {}

  get isRandom(): boolean {
    return this.input.isRandom || this.evidence.noise !== undefined;
  }

  get current(): Runnable {
    return {
      version: versionIdOf(this.input.run)!,
      side: "current",
      run: this.input.trials!.current,
    };
  }

  oldVersion(reference: EvalRunRecord): Promise<Runnable | NoEvidence | "same-version"> {
    if (!this.#old.has(reference)) this.#old.set(reference, this.#open(reference));
    return this.#old.get(reference)!;
  }

  async #open(reference: EvalRunRecord): Promise<Runnable | NoEvidence | "same-version"> {
    const { run, trials, confirm } = this.input;
    const version = versionIdOf(reference);
    if (version !== undefined && version === versionIdOf(run)) return "same-version";
    if (confirm === "never") return "confirm-never";
    const found = await trials?.on(reference) ?? "no-agent";
    return typeof found === "string" ? found : { version: version!, side: "old", run: found };
  }

  /** One wave of trials of these tasks, on this version. */
  async rerun(units: Unit[]): Promise<void> {
    const tasks = [...new Set(units.map(({ fingerprint }) => fingerprint))];
    await this.evidence.gather(
      tasks.slice(0, this.input.trials!.concurrency).map((task) => [this.current, task]),
    );
  }

  /** `old` is the reference's version, if the skill was edited since. */
  async ask(
    drop: Drop,
    old: Runnable | undefined,
    ask: Ask,
  ): Promise<Finding & { tested: Tested[] }> {
    const { input: { run, history, trials }, evidence } = this;
    const { isGain = false } = ask;
    const all = unitsIn(drop, run).filter(({ judged }) => judged);
    const units = onePerTask(all);
    const recordOf = trackRecords(history, drop.reference, run);
    const today = byFingerprint(run);
    const turned = ({ passes, trials }: Tally): Tally => ({
      passes: isGain ? trials - passes : passes,
      trials,
    });
    const extra = ({ fingerprint, check }: Unit): Record<Side, Tally> => ({
      current: tallyOf(evidence.outcome(versionIdOf(run), fingerprint), check),
      old: tallyOf(evidence.outcome(old?.version, fingerprint), check),
    });
    const cases = units.map((unit): Case => {
      const { belief, before, earlier } = recordOf(unit);
      return {
        belief: isGain ? belief.toReversed() : belief,
        weight: unit.weight,
        wasFixed: !isGain && before.trials > 0 && before.passes === 0 && unit.before > 0,
        earlier: turned(earlier),
        first: turned(tempered(tallyOf(today.get(unit.fingerprint), unit.check))),
        current: turned(extra(unit).current),
        old: turned(extra(unit).old),
      };
    });
    const { edit, other } = isGain ? ODDS.gain : this.#oddsOfHarm(drop, old !== undefined, ask);
    // A check that is picked as the worst of several is that much likelier to have been unlucky.
    const picked = all.length / units.length;

    // Most runs raise no alarm, and need not load the statistics.
    const { weigh } = await import("../weighing/weigh.ts");
    const leastLoss = LEAST_LOSS * Math.min(...units.map(({ weight }) => weight));
    const finding = await weigh({
      cases,
      allowed: Math.max(leastLoss, ask.tolerance * units.length),
      odds: { edit: edit / picked, other: other / picked },
      ruledOut: ask.isAlarm ? RULED_OUT.alarm : RULED_OUT.otherwise,
      sides: old ? ["old", "current"] : ["current"],
      waveSize: trials?.concurrency ?? 0,
      mostTrials: ask.isFree ? 0 : MOST_TRIALS,
    }, async (wave) => {
      const versions = { old: old!, current: this.current };
      const results = await evidence.gather(
        wave.map(({ index, side }) => [versions[side], units[index].fingerprint]),
      );
      return results.map((trial, i) => {
        const { check } = units[wave[i].index];
        return trial && (check === undefined ? trial : trial.checks[check]).passed !== isGain;
      });
    });
    const tested = units.map((unit, i) => ({ ...unit, ...extra(unit), change: finding.lost[i] }));
    return { ...finding, tested };
  }

  #oddsOfHarm({ reference }: Drop, isEdited: boolean, { isStanding }: Ask): HarmOdds {
    const edit = isEdited ? ODDS.edit : 0;
    if (this.input.isAlongside) return { edit, other: 0 };
    if (isStanding) return { edit, other: ODDS.standing };
    if (!sameSeries(reference, this.input.run)) return { edit, other: ODDS.newModel };
    return { edit, other: isEdited ? ODDS.otherBesideEdit : ODDS.other };
  }
}
