import { type Confirmation, isSameVersion, keyOf } from "../../evals/record.ts";
import { exceeds, mean } from "../../support/numbers.ts";
import { type Drop, findDrops, larger, unitsIn } from "./drop.ts";
import { CutShort, type Evidence } from "./evidence.ts";
import { type GateInput, Inquiry, type NoEvidence, REAL_CHANGE, type Tested } from "./inquiry.ts";
import { dropsOnNewTasks } from "./newTasks.ts";
import { isBetter, isWorse } from "./units.ts";

/** What a verdict rests on. */
export type Basis =
  | NoEvidence
  | "no-task-data"
  | "already-confirmed"
  /** Harm, by the edit or by something else, or whose cause was not found. */
  | Confirmation["by"]
  /** With no sign that the agent is random, the rule stands. */
  | "deterministic"
  /** The ways in which an alarm is dismissed. */
  | "flaky"
  | "off-run"
  | "within-threshold"
  | "not-confirmed";

export interface Ruling {
  verdict: "first-run" | "pass" | "noise" | "regression" | "inconclusive";
  drop?: Drop;
  basis?: Basis;
  /** Every task that was weighed. */
  tested?: Tested[];
  /** The regression of this version that still stands. */
  standing?: Confirmation;
  gain?: { result: "confirmed" | "not-shown" | "untested"; tested: Tested[] };
}

const DISMISSALS = {
  "noise": "flaky",
  "off-run": "off-run",
  "slight": "within-threshold",
  "unsettled": "not-confirmed",
} as const;

/** The waves that look for a sign that an agent is random, before the rule is left to stand. */
const PROBES = 3;

/**
 * Decides whether a run is a regression. A drop of more than the threshold raises
 * the alarm, and the weighing then says whether it is real.
 */
export async function runGate(input: GateInput, evidence: Evidence): Promise<Ruling> {
  const { run, candidates, confirm, trials } = input;
  const inquiry = new Inquiry(input, evidence);
  const drops = findDrops(run, candidates);
  if (!drops.tasks) return { verdict: "first-run" };
  try {
    const onNew = await dropsOnNewTasks(inquiry);
    drops.tasks = larger(drops.tasks, onNew.tasks)!;
    const ruling = await ruleOn(drops.tasks, inquiry);
    if (ruling.verdict === "regression") return ruling;

    // A task that already fails can lose the rest of its checks unseen.
    const byChecks = larger(onNew.checks, drops.checks);
    if (byChecks && trials && confirm !== "never" && needsOwnWeighing(byChecks, ruling, input)) {
      const second = await ruleOn(byChecks, inquiry);
      if (
        second.verdict === "regression" || (second.verdict === "noise" && ruling.verdict === "pass")
      ) return second;
    }
    return input.skipsGain ? ruling : { ...ruling, gain: await gainOver(drops.tasks, inquiry) };
  } catch (error) {
    if (!(error instanceof CutShort)) throw error;
    return { verdict: "inconclusive", drop: drops.tasks };
  }
}

/** The checks of a task that flipped were weighed with it. Only the others can be news. */
function needsOwnWeighing(
  drop: Drop,
  { tested }: Ruling,
  { run, threshold, confirm }: GateInput,
): boolean {
  if (!run.tasks!.some(({ checks = [] }) => checks.length > 1)) return false;
  if (!tested) return true;
  const flipped = new Set(
    unitsIn(drop, run, "tasks").filter(isWorse).map(({ fingerprint }) => fingerprint),
  );
  const losses = unitsIn(drop, run).map(({ fingerprint, before, now }) =>
    flipped.has(fingerprint) ? 0 : before - now
  );
  return exceeds(mean(losses), confirm === "always" ? 0 : threshold);
}

async function ruleOn(drop: Drop, inquiry: Inquiry): Promise<Ruling> {
  const { run, threshold, confirm, trials } = inquiry.input;
  const alarm = exceeds(drop.size, threshold);
  const alone = (basis?: Basis): Ruling => ({
    verdict: alarm ? "regression" : "pass",
    drop,
    basis,
  });
  if (confirm === "never" || !trials) {
    return alone(!alarm ? undefined : trials ? "confirm-never" : "no-agent");
  }

  const worse = unitsIn(drop, run).filter(isWorse);
  const isStrict = confirm === "always";
  const standing = standingFor(alarm, inquiry.input);
  if (standing) {
    const isStillBroken = alarm ||
      (isStrict && worse.some(({ fingerprint }) => standing.tasks.includes(fingerprint)));
    // A random agent's good run may be luck; a deterministic agent's never is.
    if (inquiry.isRandom ? standing.by === "edit" : isStillBroken) {
      return { verdict: "regression", drop, basis: "already-confirmed", standing };
    }
  }
  const isAsked = isStrict && worse.length > 0 && !isSameVersion(drop.reference, run);
  if (!alarm && !isAsked && !(standing && inquiry.isRandom)) return alone();
  if (drop.isWhole) return alone("no-task-data");
  const found = await inquiry.oldVersion(drop.reference);
  if (typeof found === "string" && found !== "same-version") return alone(found);

  const old = found === "same-version" ? undefined : found;
  const ask = {
    tolerance: isStrict && old ? 0 : threshold,
    isAlarm: alarm && drop.level === "tasks",
    isStanding: standing !== undefined,
  };
  let finding = await inquiry.ask(drop, old, ask);
  // However likely a drop is to be noise, only fresh trials of what failed can dismiss it.
  const untried = finding.tested.filter((task) => isWorse(task) && task.current.trials === 0);
  if (finding.answer !== "harm" && untried.length > 0) {
    await inquiry.evidence.gather(untried.map(({ fingerprint }) => [inquiry.current, fingerprint]));
    finding = await inquiry.ask(drop, old, ask);
  }
  const { answer, cause = "unexplained", tested } = finding;
  if (answer === "harm") {
    const basis = cause === "other" ? "stays-broken" : cause;
    // A task is called broken only on its own evidence. The verdict no longer needs this wave.
    const suspects = tested.filter((task) =>
      isWorse(task) && task.current.trials === 0 && task.change > REAL_CHANGE
    );
    if (suspects.length > 0 && inquiry.evidence.canGoOn) {
      await inquiry.rerun(suspects);
      finding = await inquiry.ask(drop, old, { ...ask, isFree: true });
    }
    return { verdict: "regression", drop, basis, tested: finding.tested, standing };
  }

  // Only a random agent can be lucky or unlucky.
  for (let wave = 0; wave < PROBES && !inquiry.isRandom; wave++) await inquiry.rerun(worse);
  if (!inquiry.isRandom) return { verdict: "regression", drop, basis: "deterministic", tested };
  return {
    verdict: alarm ? "noise" : "pass",
    drop,
    basis: alarm ? DISMISSALS[answer] : undefined,
    tested,
  };
}

/** The confirmed regression of this version below one of the candidates, unless it has cleared. */
function standingFor(
  alarm: boolean,
  input: GateInput,
): Confirmation | undefined {
  const { run, own: history, candidates, accepted, threshold, confirm } = input;
  const present = new Set(run.tasks!.map(({ fingerprint }) => fingerprint));
  let hasPassed = false;
  for (let i = history.length - 1; i >= 0 && history[i] !== accepted; i--) {
    const earlier = history[i];
    if (!isSameVersion(earlier, run) || earlier.narrowed) continue;
    const { confirmed, verdict } = earlier;
    hasPassed ||= verdict === "pass" || verdict === "noise";
    if (!confirmed || (hasPassed && confirmed.by !== "edit")) continue;
    const isBelow = confirmed.below === undefined
      ? alarm
      : candidates.some((bar) => keyOf(bar) === confirmed.below);
    const counts = confirm === "always" || exceeds(confirmed.drop, threshold);
    if (isBelow && counts && confirmed.tasks.every((task) => present.has(task))) return confirmed;
  }
}

/** Whether the edit helped. That costs trials only if the user asked. */
async function gainOver(drop: Drop, inquiry: Inquiry): Promise<Ruling["gain"]> {
  const { run, confirm, isAlongside } = inquiry.input;
  const rose = exceeds(0, drop.size);
  const isPaidFor = confirm === "always"
    ? unitsIn(drop, run).some(isBetter)
    : confirm === "auto" && isAlongside && rose;
  if (drop.isWhole || isSameVersion(drop.reference, run) || !(rose || isPaidFor)) return undefined;
  const old = await inquiry.oldVersion(drop.reference);
  if (typeof old === "string") return undefined;
  const { answer, isProven, cause, tested } = await inquiry.ask(drop, old, {
    isGain: true,
    tolerance: 0,
    isFree: !isPaidFor,
  });
  const isConfirmed = answer === "harm" && isProven && (!isPaidFor || cause === "edit");
  return { result: isConfirmed ? "confirmed" : isPaidFor ? "not-shown" : "untested", tested };
}
