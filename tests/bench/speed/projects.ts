// The projects that are measured.
import { ids, Project, SKILL, SUITE } from "../../support/project.ts";
import { type Call, verdict } from "../../support/server.ts";

/** Each task takes one answer and one call to the judge. */
export function judgedSuite(tasks: number, name = "demo") {
  const evals = ids(tasks).map((id) => ({
    id,
    prompt: `Answer request ${id}.`,
    expected_output: "A kind reply.",
    assertions: ["is kind"],
  }));
  return { skill_name: name, evals };
}

export const skillText = (body: string, name = "demo") =>
  `---\nname: ${name}\ndescription: Answers kindly.\n---\n${body}`;

export const PLAIN_BODY = "Be kind and exact.\n".repeat(100);

export function projectOf(tasks: number): Project {
  const project = new Project(0);
  project.write(SKILL, skillText(PLAIN_BODY));
  project.write(SUITE, judgedSuite(tasks));
  return project;
}

export const EDITED = ["skill-0", "skill-1"];

/** Skills that are committed on main, with two of them edited since. */
export async function repositoryOf(skills: number, tasks: number, beforeEdit?: Step) {
  const project = new Project(0);
  const names = Array.from({ length: skills }, (_, i) => `skill-${i}`);
  project.remove("skills");
  for (const name of names) {
    project.write(`skills/${name}/SKILL.md`, skillText(PLAIN_BODY, name));
    project.write(`skills/${name}/evals/evals.json`, judgedSuite(tasks, name));
  }
  await beforeEdit?.(project);
  await project.commit();
  for (const name of EDITED) {
    project.write(`skills/${name}/SKILL.md`, skillText(`${PLAIN_BODY}Be brief.\n`, name));
  }
  return project;
}

type Step = (project: Project) => Promise<unknown>;

/** A skill of ten sections, in which each task has a rule. The broken tasks have lost theirs. */
export function rulebook(tasks: number, verb: string, broken: string[] = []): string {
  const sections = Array.from({ length: 10 }, (_, section) => {
    const rules = ids(tasks / 10, section * tasks / 10)
      .map((id) => `- ${verb} ${broken.includes(id) ? "nothing" : `[${id}]`} kindly.\n`);
    return `\n## Part ${section}\n\n${rules.join("")}`;
  });
  return skillText(sections.join(""));
}

export const taskIn = ({ user }: Call) => /request (t\d+)/.exec(user)![1];

/** The agent is rude unless the skill has the task's rule, and the judge fails it for that. */
export function followRules(call: Call): string {
  if (call.ids.length > 0) return verdict(call.ids, call.user.includes("Go away.") ? 0 : 1);
  return call.system.includes(`[${taskIn(call)}]`) ? "Gladly." : "Go away.";
}
