import { equals } from "@std/bytes/equals";
import { isSameVersion, sameSeries } from "../../evals/record.ts";
import type { Run } from "../../evals/run.ts";
import { allFilesOf, type Skill, SKILL_FILE } from "../../skills/skill.ts";
import { skillOfRun } from "../../store/versions.ts";
import { timelineOf } from "../../verdict/timeline.ts";
import type { Plan } from "../planning/plan.ts";

/** Says so if all that was edited, since `--against` or else the last run, is beyond this run. */
export async function untestedEdit(plan: Plan, run: Run): Promise<string | undefined> {
  const { skill, tasks } = plan;
  const old = plan.against ? plan.against.skill : await lastVersion(plan, run);
  if (!old) return undefined;
  const isListingEdited = old.name !== skill.name || old.description !== skill.description;
  const isContentEdited = old.body !== skill.body || !hasSameResources(old, skill);
  if (isListingEdited && !isContentEdited && !tasks.some(({ offered }) => offered)) {
    return `The edit is to the skill's ${old.name === skill.name ? "description" : "name"}, ` +
      "which this run cannot test, since it forces the skill on the agent. Run with --triggers.";
  }
  if (
    isContentEdited && !isListingEdited && tasks.every(({ offered }) => offered === "until-loaded")
  ) {
    return "The edit leaves the name and description as they were, and this run tests only " +
      "those. Run the skill's usual suite.";
  }
}

async function lastVersion(plan: Plan, run: Run): Promise<Skill | undefined> {
  const last = timelineOf(plan.history, run.suiteName).runs
    .findLast((record) => sameSeries(record, run));
  if (!last || isSameVersion(last, run)) return undefined;
  return await skillOfRun(last, plan.session.project, plan.member.dir, plan.suitePath);
}

function hasSameResources(a: Skill, b: Skill): boolean {
  const [these, those] = [a, b].map((skill) =>
    allFilesOf(skill).filter(({ path }) => path !== SKILL_FILE)
  );
  return these.length === those.length && these.every(({ path, bytes, executable }, i) => {
    const other = those[i];
    return path === other.path && !executable === !other.executable &&
      equals(bytes, other.bytes);
  });
}
