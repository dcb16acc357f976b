import type { Agent } from "../../agents/agent.ts";
import type { Task, Test } from "../../evals/task.ts";
import { allFilesOf, type Skill, SKILL_FILE } from "../../skills/skill.ts";

/** The checks that an answer alone can meet. */
const ON_THE_ANSWER: Test["kind"][] = ["prose", "exact", "json", "answer"];

/**
 * Gives a model tools if a task or a version needs them. It is decided once, and from the whole
 * suite, so that every version, shard and narrowed run is tried in the same way.
 */
export async function equip(
  agent: Agent,
  tasks: Task[],
  versions: (Skill | undefined)[],
): Promise<Agent> {
  const isNeeded = (): boolean =>
    tasks.some(needsTools) || versions.some((skill) => skill && refersToFiles(skill));
  return agent.withTools && isNeeded() ? await agent.withTools() : agent;
}

function needsTools({ offered, attachments, skillPaths, checks }: Task): boolean {
  return offered !== undefined || attachments.length + skillPaths.length > 0 ||
    checks.some(({ test }) => !ON_THE_ANSWER.includes(test.kind));
}

/** Whether SKILL.md names another of the skill's files, or a folder that holds one. */
function refersToFiles(skill: Skill): boolean {
  const body = skill.body.replaceAll("%20", " ").normalize();
  const paths = allFilesOf(skill).filter(({ path }) => path !== SKILL_FILE)
    .map(({ path }) => path.normalize().split("/").filter((part) => part !== ".."));
  const files = new Set(paths.map((parts) => parts.at(-1)!));
  const folders = new Set(paths.flatMap((parts) => parts.slice(0, -1)));
  const names = (name: string, after: string, flags: string): boolean =>
    new RegExp(`(?<![\\w-])${name.replace(/[^\w\s]/g, "\\$&")}(?:${after})`, flags).test(body);
  // Authors write FORMS.md for forms.md, but the word "license" is not the file LICENSE.
  return [...files].some((file) => names(file, "(?![\\w-])", file.includes(".") ? "i" : "")) ||
    [...folders].some((folder) => names(folder, "[/\\\\`)]|\\.\\w| folder| director", "i"));
}
