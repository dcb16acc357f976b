import type { Run } from "../../evals/run.ts";
import { baselinePath, readBaseline } from "../../store/baselines.ts";
import { requireReadable, warnOfFaults } from "../../store/histories.ts";
import { type Lineage, suiteNameNow } from "../../store/lineage.ts";
import { isFile } from "../../support/files.ts";
import { quoted } from "../../support/text.ts";
import type { Session } from "../session.ts";
import type { Plan } from "./plan.ts";

/** The history and the baseline that a run is held to. `inSuite` is a baseline that its suite names. */
export function pastOf(
  session: Session,
  lineage: Lineage,
  run: Pick<Run, "member" | "suiteName" | "continues">,
  inSuite?: string,
): Pick<Plan, "history" | "baseline"> {
  const { project, settings } = session;
  const { member, suiteName, continues } = run;
  const history = lineage.joined(member, run);
  requireReadable(project, lineage, history);
  warnOfFaults(project, lineage, history, (message) => session.say("warning", message));
  if (continues) {
    session.say(
      "note",
      `${member} on ${quoted(suiteName)} takes over the history of ${continues.member} on ` +
        `${quoted(continues.suiteName)}, which is gone and seems to have been renamed.`,
    );
  }

  // A baseline stays under the old name until a new one is stored.
  const paths = history.members.map((name) => baselinePath(project, name, settings, inSuite));
  const { path, stored } = readBaseline(
    settings.updateBaseline ? paths[0] : paths.find(isFile) ?? paths[0],
    settings,
  );
  const renamed = stored && history.links.length > 0 && history.members.includes(stored.member)
    ? { ...stored, member, suiteName: suiteNameNow(stored, history.links) }
    : stored;
  return { history, baseline: { path, stored: renamed } };
}
