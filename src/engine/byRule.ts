import type { Flags } from "../cli/flags.ts";
import { settingsFor } from "../cli/options.ts";
import type { Run } from "../evals/run.ts";
import { stderr } from "../reports/screen.ts";
import { baselinePath, readBaseline } from "../store/baselines.ts";
import { checkOwner, readHistory } from "../store/histories.ts";
import type { Project } from "../store/project.ts";
import { type CompletedRun, conclude } from "./conclude.ts";
import { startJournal } from "./evaluate.ts";
import type { Result } from "./result.ts";

/** A run that is judged with no skill or suite at hand. `baseline` is one that its suite named. */
export function standalone(
  project: Project,
  target: string,
  run: Run,
  flags: Flags,
  baseline?: string,
): CompletedRun {
  const settings = settingsFor(project, flags);
  const history = readHistory(project, run.member);
  checkOwner(project, target, history.runs);
  return {
    project,
    run,
    settings,
    history,
    baseline: readBaseline(baselinePath(project, run.member, flags, baseline), flags),
  };
}

/** Concludes a run for which no extra trial can be had. */
export async function concludeByRule(finished: CompletedRun): Promise<Result> {
  stderr.say("note", "No extra trials can be run, so the threshold rule decides alone.");
  const result = await conclude(finished);
  if (result.recording === "recorded") {
    startJournal(finished.project, { run: finished.run }).finish();
  }
  return result;
}
