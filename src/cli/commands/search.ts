import { makePlan } from "../../engine/planning/makePlan.ts";
import type { Plan } from "../../engine/planning/plan.ts";
import { type Blame, blame, regressionOf } from "../../engine/searching/blame.ts";
import { coverage } from "../../engine/searching/coverage.ts";
import type { Session } from "../../engine/session.ts";
import type { EvalRunRecord } from "../../evals/record.ts";
import {
  blameJson,
  blameLines,
  coverageLines,
  guardedShare,
  isSettled,
} from "../../reports/commands/search.ts";
import { printJson, stderr, stdout } from "../../reports/screen.ts";
import { findSkill } from "../../skills/find.ts";
import { gitPatchBetween } from "../../skills/patch.ts";
import { skillFileIn } from "../../skills/skill.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { unwritable } from "../../support/files.ts";
import { git } from "../../support/git.ts";
import { pathFrom } from "../../support/paths.ts";
import type { GateResult } from "../../verdict/decide.ts";
import { type Timeline, timelineOf } from "../../verdict/series.ts";
import type { Invocation } from "../config.ts";
import { findRun } from "../lookUp.ts";
import { checkOutputsOf } from "../publish.ts";
import { RESUMABLE, withCliSession } from "../session.ts";

/** `skilltrack blame`. */
export async function blameCommand(invocation: Invocation): Promise<number> {
  const { project, operands: [target, name], flags } = invocation;
  const { found, patch, isWritten } = await withCliSession(
    invocation,
    RESUMABLE,
    async (session) => {
      const plan = await makePlan(session, findSkill(project.root, target));
      checkOutputsOf(project, flags, [plan]);
      const timeline = timelineOf(plan.history, plan.suite.name);
      const run = name === undefined
        ? timeline.runs.findLast(({ narrowed }) => !narrowed)
        : findRun(timeline, name);
      if (!run) {
        throw new InputError(
          `${plan.location.name} has no recorded run to blame. Run skilltrack eval first.`,
        );
      }
      if (run.agent !== plan.agent!.label) {
        session.log.say(
          "note",
          `That run's agent was ${run.agent}. Another may not fail in the same way.`,
        );
      }
      return blameRun(session, plan, timeline, run);
    },
  );

  const exitCode = isSettled(found) && isWritten ? EXIT.pass : EXIT.noVerdict;
  if (flags.json) printJson({ ...blameJson(found), exitCode });
  else stdout.print(blameLines(found, patch, stdout.columns));
  return exitCode;
}

/** Blames a run, and writes the patch if one was asked for. `gate` is given for a run just made. */
export async function blameRun(
  session: Session,
  plan: Plan,
  timeline: Timeline,
  run: EvalRunRecord,
  gate?: GateResult,
): Promise<{ found: Blame; isWritten: boolean; patch?: string }> {
  const { project, settings: { patch } } = session;
  const regression = await regressionOf(session, plan, timeline, run, gate?.old);
  const found = await blame(session, plan, regression, gate !== undefined);
  const isWritten = await writePatch(found, project.root, plan.location.dir, patch);
  return { found, isWritten, patch: isWritten ? patch : undefined };
}

/**
 * `skilltrack coverage`. It only reports, so an unguarded section does not change its exit code.
 */
export async function coverageCommand(invocation: Invocation): Promise<number> {
  const { project, operands, flags } = invocation;
  const found = await withCliSession(
    invocation,
    RESUMABLE,
    async (session) =>
      coverage(session, await makePlan(session, findSkill(project.root, operands[0]))),
  );
  const exitCode = found.problem || found.sections.some(({ status }) => status === "unknown")
    ? EXIT.noVerdict
    : EXIT.pass;
  if (flags.json) printJson({ ...found, guardedShare: guardedShare(found), exitCode });
  else stdout.print(coverageLines(found, stdout.columns));
  return exitCode;
}

/** Writes the patch that undoes the culprits, if there is a `path`. Gives false if that fails. */
async function writePatch(
  { failing, mended, culprits }: Blame,
  root: string,
  dir: string,
  path?: string,
): Promise<boolean> {
  if (path === undefined || culprits.length === 0) return true;
  try {
    // Git takes a patch's paths from the top of the repository.
    const folder = await git(dir, ["rev-parse", "--show-prefix"]) ??
      pathFrom(root, dir);
    Deno.writeFileSync(
      path,
      await gitPatchBetween(failing, mended, folder, skillFileIn(dir)!),
    );
    return true;
  } catch (error) {
    stderr.say("error", unwritable(path, error).message);
    return false;
  }
}
