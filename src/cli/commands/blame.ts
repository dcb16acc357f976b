import { blame } from "../../engine/searching/blame.ts";
import { makePlan } from "../../engine/planning/makePlan.ts";
import { regressionOf } from "../../engine/searching/regression.ts";
import { blameJson, blameLines, isSettled } from "../../reports/commands/blame.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { findSkill } from "../../skills/find.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { timelineOf } from "../../verdict/timeline.ts";
import { checkOutputs, inputsOf } from "../outputs.ts";
import { writePatch } from "../patch.ts";
import { RESUMABLE, withSession } from "../session.ts";
import { findRun } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack blame`. */
export default async function blameCommand(invocation: Invocation): Promise<number> {
  const { project, operands: [target, name], flags } = invocation;
  const { plan, found } = await withSession(invocation, RESUMABLE, async (session) => {
    const plan = await makePlan(session, findSkill(project.root, target));
    checkOutputs(project, flags, inputsOf(plan), [plan.baseline.path]);
    const timeline = timelineOf(plan.history, plan.suite.name);
    const run = name === undefined
      ? timeline.runs.findLast(({ narrowed }) => !narrowed)
      : findRun(timeline, name);
    if (!run) {
      throw new InputError(
        `${plan.member.name} has no recorded run to blame. Run skilltrack eval first.`,
      );
    }
    if (run.agent !== plan.agent!.label) {
      session.say(
        "note",
        `That run's agent was ${run.agent}. Another may not fail in the same way.`,
      );
    }
    return { plan, found: await blame(plan, await regressionOf(plan, timeline, run)) };
  });

  const isWritten = await writePatch(found, plan, flags.patch);
  const exitCode = isSettled(found) && isWritten ? EXIT.pass : EXIT.noVerdict;
  if (flags.json) printJson({ ...blameJson(found), exitCode });
  else stdout.print(blameLines(found, isWritten ? flags.patch : undefined, stdout.columns));
  return exitCode;
}
