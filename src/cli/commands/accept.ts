import { isComplete } from "../../evals/record.ts";
import { RunHistory } from "../../evals/runHistory.ts";
import { percent } from "../../reports/format.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { checkOwner, memberName } from "../../store/histories.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { unwritable } from "../../support/files.ts";
import { acceptanceOf } from "../../verdict/series.ts";
import { iterationOf } from "../../verdict/timeline.ts";
import { requireTimeline } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack accept`. It appends a line and rewrites none. */
export default async function accept({ project, operands, flags }: Invocation): Promise<number> {
  const member = memberName(project, operands[0]);
  const timeline = await requireTimeline(project, member, flags.suite);
  checkOwner(project, operands[0], timeline.runs);
  const run = timeline.runs.findLast(isComplete);
  if (!run) {
    throw new InputError(
      `${member} has no complete run of ${timeline.suiteName} to accept. Run the whole suite first.`,
    );
  }

  const history = new RunHistory(member, project.historyDir);
  try {
    history.append(acceptanceOf(run, timeline));
  } catch (error) {
    throw unwritable(history.path, error);
  }
  const iteration = iterationOf(timeline, run);
  if (flags.json) {
    printJson({ member, suiteName: run.suiteName, iteration, accepted: run });
  } else {
    stdout.print([
      `Accepted iteration ${iteration} of ${member} on ${run.suiteName}. ` +
      `The bar is now ${percent(run.passRate)}.`,
    ]);
  }
  return EXIT.pass;
}
