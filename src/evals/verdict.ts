import { type GateInput, type GateResult, runGate } from "./gate/gate.ts";
import type { Against } from "./result.ts";
import { errorOf, recordOf, type Run } from "./run.ts";
import { candidatesOf, type Timeline } from "./timeline.ts";

export type VerdictInput =
  & Pick<GateInput, "threshold" | "confirm" | "trials">
  & {
    run: Run;
    /** The earlier runs. */
    timeline: Timeline;
    against?: Against;
  };

/** Puts a run through the gate: against a git ref if one ran, then against its history. */
export async function verdictOn(
  { run, timeline, against, ...options }: VerdictInput,
): Promise<GateResult> {
  // The gate counts a task with no trials as passed, so a regression that it
  // finds in an incomplete run would hold whatever those tasks had done.
  const tasks = run.tasks.map((task) =>
    errorOf(task) ? { ...task, trials: [] } : task
  );
  const history = candidatesOf(timeline);
  const accepted = timeline.acceptedAt
    ? timeline.runs[timeline.start]
    : undefined;
  const input = {
    ...options,
    run: recordOf({ ...run, tasks }, ""),
    tasks,
    history,
    accepted,
  };

  const judged = against?.skillHash
    ? against.tasks.filter((task) => !errorOf(task))
    : [];
  const byRef = judged.length === 0 ? undefined : await runGate({
    ...input,
    candidates: [
      recordOf({ ...run, skillHash: against!.skillHash, tasks: judged }, ""),
    ],
  });
  if (byRef?.verdict === "regression") return byRef;

  // A narrowed run is set beside the history only to name the tasks that flipped.
  const byHistory = await runGate({
    ...input,
    candidates: history,
    ...(run.narrowed && { confirm: "never" }),
  });
  if (run.narrowed) byHistory.verdict = "narrowed";
  const isAlarmed = ["regression", "inconclusive", "noise"].includes(
    byHistory.verdict,
  );
  const isRefCutShort = byRef?.verdict === "inconclusive" &&
    byHistory.verdict !== "regression";
  const gate = byRef && (isRefCutShort || !isAlarmed) ? byRef : byHistory;
  return {
    ...gate,
    verdict: input.run.incomplete && gate.verdict !== "regression"
      ? "incomplete"
      : gate.verdict,
    extra: [...byRef?.extra ?? [], ...byHistory.extra],
    extraTrials: (byRef?.extraTrials ?? 0) + byHistory.extraTrials,
    noisy: byHistory.noisy || (byRef?.noisy ?? false),
  };
}
