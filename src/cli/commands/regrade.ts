import { regrade } from "../../engine/regrading/regrade.ts";
import type { EvalRunRecord } from "../../evals/record.ts";
import { regradeLines } from "../../reports/commands/regrade.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { findSkill, type SkillLocation } from "../../skills/find.ts";
import { findSuite, findTriggers } from "../../suites/find.ts";
import { isSuite } from "../../suites/registry.ts";
import { EXIT } from "../../support/errors.ts";
import { isInside, join } from "../../support/paths.ts";
import type { Invocation } from "../config.ts";
import { requireConsent } from "../consent.ts";
import { storedRun } from "../lookUp.ts";
import { withCliSession } from "../session.ts";

/** `skilltrack regrade`. */
export async function regradeCommand(invocation: Invocation): Promise<number> {
  const { project, operands: [target], flags } = invocation;
  const location = findSkill(project.root, target);
  const { record } = storedRun(invocation);
  const suitePath = suitePathOf(invocation, location, record);
  // Consent is asked for once it is known that the judge is needed.
  const work = { ifInterrupted: "Nothing was changed.", makesCalls: false };
  const beforeJudging = (): Promise<void> => requireConsent(invocation);
  const result = await withCliSession(
    invocation,
    work,
    (session) => regrade(session, { location, suitePath, record, beforeJudging }),
  );

  const exitCode = result.notRegraded.length > 0 ? EXIT.noVerdict : EXIT.pass;
  if (flags.json) printJson({ ...result, exitCode });
  else stdout.print(regradeLines(result, stdout.columns));
  return exitCode;
}

/** The suite that the flags give, or else the file that the run was of. */
function suitePathOf(
  { project: { root }, flags }: Invocation,
  location: SkillLocation,
  { suitePath }: EvalRunRecord,
): string {
  if (flags.suite !== undefined && isSuite(flags.suite)) {
    return findSuite(root, location, flags.suite);
  }
  if (flags.triggers) return findTriggers(root, location);
  const recorded = suitePath && isSuite(join(root, suitePath)) &&
    Deno.realPathSync(join(root, suitePath));
  return recorded && isInside(root, recorded) ? recorded : findSuite(root, location);
}
