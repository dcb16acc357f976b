import { regrade } from "../../engine/regrading/regrade.ts";
import type { EvalRunRecord } from "../../evals/record.ts";
import { regradeLines } from "../../reports/commands/regrade.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { findSkill, type SkillLocation } from "../../skills/find.ts";
import { isSuite } from "../../suites/cases/folders.ts";
import { findSuite, findTriggers } from "../../suites/find.ts";
import { EXIT } from "../../support/errors.ts";
import { isInside, join } from "../../support/paths.ts";
import { requireConsent } from "../consent.ts";
import { withSession } from "../session.ts";
import { storedRun } from "../storedRun.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack regrade`. */
export default async function regradeCommand(invocation: Invocation): Promise<number> {
  const { project, operands: [target], flags } = invocation;
  const member = findSkill(project.root, target);
  const { record } = await storedRun(invocation);
  const suitePath = suitePathOf(invocation, member, record);
  // Consent is asked for once it is known that the judge is needed.
  const purpose = { ifInterrupted: "Nothing was changed.", makesCalls: false };
  const beforeJudging = (): Promise<void> => requireConsent(invocation);
  const result = await withSession(
    invocation,
    purpose,
    (session) => regrade(session, { member, suitePath, record, beforeJudging }),
  );

  const exitCode = result.notRegraded.length > 0 ? EXIT.noVerdict : EXIT.pass;
  if (flags.json) printJson({ ...result, exitCode });
  else stdout.print(regradeLines(result, stdout.columns));
  return exitCode;
}

/** The suite that the flags give, or else the file that the run was of. */
function suitePathOf(
  { project: { root }, flags }: Invocation,
  member: SkillLocation,
  { suitePath }: EvalRunRecord,
): string {
  if (flags.suite !== undefined && isSuite(flags.suite)) {
    return findSuite(root, member, flags.suite);
  }
  if (flags.triggers) return findTriggers(root, member);
  const recorded = suitePath && isSuite(join(root, suitePath)) &&
    Deno.realPathSync(join(root, suitePath));
  return recorded && isInside(root, recorded) ? recorded : findSuite(root, member);
}
