import { exceeds, sum } from "../../support/numbers.ts";
import { type EvalRunRecord, sameModels, type Verdict } from "../record.ts";
import type { TaskRun } from "../run.ts";
import {
  CutShort,
  differ,
  Evidence,
  type Extra,
  type RunTrial,
} from "./evidence.ts";
import { type Finding, inquire } from "./inquiry.ts";
import { type Drop, findDrops } from "./reference.ts";
import { neverPassed } from "./retries.ts";
import { standingRegression } from "./standing.ts";
import { isBetter, isWorse, type Tally, type Unit, unitsOf } from "./units.ts";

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
export interface Trials {
  current: RunTrial;
  on(reference: EvalRunRecord): Promise<RunTrial | NoEvidence>;
}

export interface GateInput {
  run: EvalRunRecord;
  /** The run's own trials. */
  tasks: TaskRun[];
  /** The runs that it must not fall below. */
  candidates: EvalRunRecord[];
  /** The complete runs from the accepted one on, which tell what is usual. */
  history: EvalRunRecord[];
  accepted?: EvalRunRecord;
  threshold: number;
  confirm: Confirm;
  trials?: Trials;
}

/** A unit that was run again, with its extra trials on each version. */
export interface Tested extends Unit {
  current: Tally;
  old: Tally;
}

export interface GateResult {
  verdict: Verdict;
  drop?: Drop;
  basis?: Finding | NoEvidence;
  /** Tasks that did worse than in the reference, and passed no extra trial. */
  broken: Unit[];
  /** Tasks that did worse, but have passed on this version. */
  flaky: Unit[];
  fixed: Unit[];
  /** Every check that changed, in either direction. */
  flippedChecks: Unit[];
  tested: Tested[];
  /** The extra trials on the current version. */
  extra: Extra[];
  /** How many extra trials were judged, on every version. */
  extraTrials: number;
  /** For a confirmed regression, the fingerprints of the broken tasks. */
  confirmed?: string[];
  noisy: boolean;
}

interface Ruling extends Pick<GateResult, "verdict" | "drop" | "basis"> {
  old?: Evidence;
}

const CONFIRMING: GateResult["basis"][] = [
  "edit",
  "outlier",
  "stays-broken",
  "already-confirmed",
];

/**
 * Decides whether a run is a regression. A drop of more than the threshold
 * raises the alarm, and only evidence of noise dismisses it.
 */
export async function runGate(input: GateInput): Promise<GateResult> {
  const { run, trials, threshold } = input;
  const own = new Map(
    input.tasks.map((task) => [task.fingerprint, task.trials]),
  );
  const current = trials &&
    new Evidence(trials.current, (fingerprint) => own.get(fingerprint) ?? []);
  const versions = new Map<string | undefined, Evidence>();
  const repeatsDiffer = input.tasks.some((task) => differ(task.trials));
  // Accepting a regression makes it the normal state.
  const since = input.history.filter((earlier) => earlier !== input.accepted);
  const standing = standingRegression(run, since);
  const noisy = repeatsDiffer ||
    input.history.some((earlier) => earlier.noisy && sameModels(earlier, run));
  const confirm = current ? input.confirm : "never";

  /** Whether luck in other tasks is all that hides a confirmed regression. */
  function stillStands(drop: Drop): boolean {
    if (!standing || confirm === "never") return false;
    const units = unitsOf(drop.reference, run, drop.level);
    const lost = sum(
      units.filter((unit) => unit.now === 0 && standing.has(unit.fingerprint))
        .map((unit) => unit.before),
    );
    return confirm === "always"
      ? lost > 0
      : noisy && exceeds(lost, threshold * units.length);
  }

  async function rule(drop: Drop): Promise<Ruling> {
    const { reference } = drop;
    const alarm = exceeds(drop.size, threshold);
    const edited = reference.skillHash !== run.skillHash;
    const alone = (basis: NoEvidence): Ruling => ({
      verdict: alarm ? "regression" : "pass",
      drop,
      basis,
    });

    if (stillStands(drop)) {
      return { verdict: "regression", drop, basis: "already-confirmed" };
    }
    const wanted = confirm === "always" && edited &&
      unitsOf(reference, run, drop.level).some(isWorse);
    if (!alarm && !wanted) return { verdict: "pass", drop };
    if (input.confirm === "never") return alone("confirm-never");
    if (!current) return alone("no-agent");
    if (drop.shared === 0) return alone("no-task-data");
    if (standing && alarm) return alone("already-confirmed");

    if (edited && !versions.has(reference.skillHash)) {
      const runOld = await trials!.on(reference);
      if (typeof runOld === "string") return alone(runOld);
      versions.set(reference.skillHash, new Evidence(runOld));
    }
    const old = versions.get(reference.skillHash);
    const sound = input.history.filter((earlier) =>
      !earlier.confirmed || earlier === input.accepted
    );
    try {
      const basis = await inquire({
        run,
        drop,
        threshold,
        sound,
        noisy,
        current,
        old,
      });
      return {
        verdict: CONFIRMING.includes(basis)
          ? "regression"
          : alarm
          ? "noise"
          : "pass",
        drop,
        basis,
        old,
      };
    } catch (error) {
      if (!(error instanceof CutShort)) throw error;
      return { verdict: "inconclusive", drop, old };
    }
  }

  const drops = findDrops(run, input.candidates);
  let ruling: Ruling = drops.tasks
    ? await rule(drops.tasks)
    : { verdict: "first-run" };
  // A task that already fails can lose the rest of its checks unseen. That
  // alarm is no part of the bare rule, and with one check a task it is the same.
  const hasChecks = run.tasks?.some((task) => (task.checks?.length ?? 0) > 1);
  if (
    drops.checks && hasChecks && confirm !== "never" &&
    ["pass", "noise"].includes(ruling.verdict)
  ) {
    const byChecks = await rule(drops.checks);
    if (byChecks.verdict !== "pass" && byChecks.verdict !== ruling.verdict) {
      ruling = byChecks;
    }
  }

  const evidence = [...versions.values(), ...(current ? [current] : [])];
  return {
    ...describe(run, ruling, current),
    extra: current?.all ?? [],
    extraTrials: sum(evidence.map(({ all }) => all.length)),
    noisy: repeatsDiffer || evidence.some(({ noisy }) => noisy),
  };
}

/** Names what broke, what was fixed, and what the extra trials showed. */
function describe(
  run: EvalRunRecord,
  { old, ...ruling }: Ruling,
  current?: Evidence,
): Omit<GateResult, "extra" | "extraTrials" | "noisy"> {
  const { verdict, drop, basis } = ruling;
  const tasks = drop ? unitsOf(drop.reference, run, "tasks") : [];
  const checks = drop ? unitsOf(drop.reference, run, "checks") : [];
  const suspects = (drop?.level === "checks" ? checks : tasks).filter(isWorse);

  // In a broad, shallow regression every suspect still passes now and then.
  const lasting = basis === "lucky" ? [] : neverPassed(suspects, current);
  const culprits = verdict === "noise" || lasting.length > 0
    ? lasting
    : suspects;
  const broken = new Set(culprits.map((unit) => unit.fingerprint));
  const none: Tally = { passes: 0, trials: 0 };
  return {
    ...ruling,
    broken: tasks.filter((task) => broken.has(task.fingerprint)),
    flaky: tasks.filter((task) =>
      isWorse(task) && !broken.has(task.fingerprint)
    ),
    fixed: tasks.filter(isBetter),
    flippedChecks: checks.filter((unit) =>
      unit.check !== undefined && (isWorse(unit) || isBetter(unit))
    ),
    tested: suspects.map((unit) => ({
      ...unit,
      current: current?.tally(unit) ?? none,
      old: old?.tally(unit) ?? none,
    }))
      .filter((unit) => unit.current.trials + unit.old.trials > 0),
    ...(verdict === "regression" && CONFIRMING.includes(basis) &&
      { confirmed: [...broken] }),
  };
}
