import type { EvalRunRecord } from "../../evals/record.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { holdsSkill, SKILL_FILE } from "../../skills/skill.ts";
import { hasTriggerName } from "../../skills/triggerFiles.ts";
import { Lineage } from "../../store/lineage.ts";
import type { Project } from "../../store/project.ts";
import { isSuite } from "../../suites/cases/folders.ts";
import { statOf } from "../../support/files.ts";
import { displayPath, resolve } from "../../support/paths.ts";
import { isImported } from "../../verdict/gone.ts";
import type { SkippedSkill } from "../result.ts";

/** Results that another harness produced needed no suite here. A line with no id is agenthood's. */
const neededSuite = (run: EvalRunRecord): boolean => run.runId === undefined || !isImported(run);

/** The skills that have been run before, and are still there but for their suite or SKILL.md. */
export function lostSkills(
  { root, historyDir }: Project,
  skills: SkillLocation[],
  runnable: SkillLocation[],
  triggers: boolean,
  isChosen: (member: string) => boolean,
): SkippedSkill[] {
  function lossOf(member: string, run: EvalRunRecord): string | undefined {
    const { skillPath, suitePath, versionHash } = run;
    const [dir, suite] = [skillPath, suitePath].map((path) => path && resolve(root, path));
    if (skills.some(({ name }) => name === member)) {
      // A suite given with --suite is still in its place, or was never in the project.
      if (suite ? isSuite(suite) : versionHash) return undefined;
      return suite ? `its suite, ${displayPath(suite)},` : "its suite";
    }
    if (!dir || !statOf(dir) || holdsSkill(dir)) return undefined;
    return isSuite(suite ?? resolve(dir, "evals", "evals.json")) ? `its ${SKILL_FILE}` : undefined;
  }

  const lineage = new Lineage(historyDir);
  const idle = lineage.members().filter(isChosen).filter((member) =>
    !runnable.some(({ name }) => name === member)
  );
  const heirs = idle.length > 0 ? lineage.heirs() : undefined;
  return idle.filter((member) => !heirs!.has(member)).flatMap((member) => {
    const last = lineage.file(member).runs.findLast((run) =>
      neededSuite(run) && hasTriggerName(run.suitePath ?? "") === triggers
    );
    const loss = last && lossOf(member, last);
    if (!loss) return [];
    const error = `It has a history, but ${loss} is gone. ` +
      `Restore that, or retire the skill with: skilltrack clear ${member}`;
    return [{ member, error }];
  });
}
