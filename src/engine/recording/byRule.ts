import type { Run } from "../../evals/run.ts";
import { checkOwner } from "../../store/histories.ts";
import { Lineage } from "../../store/lineage.ts";
import { convergenceFor } from "../options.ts";
import { pastOf } from "../planning/past.ts";
import type { Result } from "../result.ts";
import { type CompletedRun, conclude } from "../running/conclude.ts";
import type { Session } from "../session.ts";

/** A run that is judged with no skill or suite at hand. `baseline` is one that its suite named. */
export function standalone(
  session: Session,
  target: string,
  run: Run,
  baseline?: string,
  lineage: Lineage = new Lineage(session.project.historyDir),
): CompletedRun {
  const { project, settings } = session;
  const convergence = convergenceFor(settings);
  const past = pastOf(session, lineage, run, baseline);
  checkOwner(project, target, past.history.runs);
  return { session, run, convergence, isPullRequest: false, ...past };
}

/** Concludes a run for which no extra trial can be had. */
export async function concludeByRule(completed: CompletedRun): Promise<Result> {
  const { session } = completed;
  const run = { ...completed.run, note: session.note ?? completed.run.note };
  session.say("note", "No extra trials can be run, so the threshold rule decides alone.");
  const result = await conclude({ ...completed, run });
  if (result.recording === "recorded") session.startJournal({ run }).finish();
  return result;
}
