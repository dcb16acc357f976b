import { coverage } from "../../engine/searching/coverage.ts";
import { makePlan } from "../../engine/planning/makePlan.ts";
import { coverageLines, guardedShare } from "../../reports/commands/coverage.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { findSkill } from "../../skills/find.ts";
import { EXIT } from "../../support/errors.ts";
import { RESUMABLE, withSession } from "../session.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack coverage`. It only reports, so an unguarded section does not change its exit code. */
export default async function coverageCommand(invocation: Invocation): Promise<number> {
  const { project, operands, flags } = invocation;
  const found = await withSession(
    invocation,
    RESUMABLE,
    async (session) => coverage(await makePlan(session, findSkill(project.root, operands[0]))),
  );
  const exitCode = found.problem || found.sections.some(({ status }) => status === "unknown")
    ? EXIT.noVerdict
    : EXIT.pass;
  if (flags.json) printJson({ ...found, guardedShare: guardedShare(found), exitCode });
  else stdout.print(coverageLines(found, stdout.columns));
  return exitCode;
}
