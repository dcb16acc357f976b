import { HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import { callsNamedBy, type Task } from "../../evals/task.ts";
import { skillsNamed } from "../../skills/find.ts";
import { readSkill } from "../../skills/read.ts";
import { SKILL_FILE } from "../../skills/skill.ts";
import { recordedDir } from "../../store/histories.ts";
import { attachedTo, configuresAgent } from "../../suites/attachments.ts";
import { at, InputError } from "../../support/errors.ts";
import { textOf } from "../../support/files.ts";
import { displayPath, join } from "../../support/paths.ts";
import { quoted } from "../../support/text.ts";
import type { Plan } from "./plan.ts";

/** Refuses two different skills of one name, whose runs would share a history. */
export async function checkName(
  { session: { project: { root } }, member, skill, suitePath, history }: Plan,
): Promise<void> {
  const housed = skillsNamed(root, member.name).map(({ dir }) => dir);
  const others = [...housed, recordedDir(root, history.runs) ?? member.dir];
  for (const dir of new Set(others)) {
    if (
      dir === member.dir ||
      (await readSkill(dir, root, suitePath)).versionHash === skill.versionHash
    ) continue;
    throw new InputError(
      `${displayPath(join(member.dir, SKILL_FILE))} and ${
        displayPath(join(dir, SKILL_FILE))
      } are ` +
        "different skills named " +
        `${quoted(member.name)}, and would share one history. ` +
        "Rename one, or make one a link to the other.",
    );
  }
}

/** Refuses a run that could not be judged truly, or that needs the user's consent. */
export function checkRunnable(plan: Plan): void {
  // The old side of `--changed` says for itself why it cannot be run.
  if (plan.against && !plan.against.isBase && plan.agent?.abilities.otherVersions === false) {
    throw new InputError(`--against would test one version twice. ${HOW_TO_RUN_OLD_VERSIONS}`);
  }
  checkTasks(plan);
}

/** Refuses a task that the plan's agent cannot do, or that needs the user's consent. */
export function checkTasks(plan: Plan): void {
  at(displayPath(plan.suitePath), () => {
    for (const task of plan.tasks) at(`case ${quoted(task.id)}`, () => checkTask(task, plan));
  });
}

function checkTask(task: Task, { skill, session: { settings }, agent }: Plan): void {
  const refuse = (message: string): never => {
    throw new InputError(message);
  };
  const attachments = attachedTo(task, skill);
  const isPlainModel = agent?.abilities.workspace === false;
  // Our own tools obey no file in the workspace.
  const isModel = isPlainModel || agent?.abilities.ignoresSettings;
  const useCli = "Drop --no-tools, or use --agent or --command.";
  const consent = "Read it, and if you trust it give --allow-commands.";

  if (agent && task.offered && !agent.abilities.offers) {
    refuse(
      `it tests whether the agent loads the skill, and this agent (${agent.description}) cannot ` +
        "show a load. Use --agent, or --provider with a model that has tools.",
    );
  }
  if (agent && task.followUps && !agent.abilities.followUps) {
    refuse(
      `it has follow_ups, and this agent (${agent.description}) cannot take a follow-up. ` +
        "Use --agent or --provider.",
    );
  }
  if (task.scaffold && !settings.allowCommands) {
    refuse(`it runs the scaffold script ${displayPath(task.scaffold.script)}. ${consent}`);
  }
  for (const { test, label } of task.checks) {
    if (test.kind === "command" && !settings.allowCommands) {
      refuse(`the check ${quoted(label)} runs the command ${quoted(test.command)}. ${consent}`);
    }
    if (callsNamedBy(test).length > 0 && isPlainModel) {
      refuse(
        `the check ${quoted(label)} looks at tool calls, and the model has no tools. ${useCli}`,
      );
    }
    if (test.kind === "file" && isPlainModel) {
      refuse(
        `the check ${quoted(label)} looks at files, which a model with no tools cannot write. ` +
          useCli,
      );
    }
  }
  for (const file of attachments) {
    if (isPlainModel && textOf(file.bytes) === undefined) {
      refuse(
        `the attachment ${quoted(file.path)} is not UTF-8 text, so a model with no tools cannot ` +
          `be sent it. ${useCli}`,
      );
    }
    if (!isModel && !settings.allowCommands && configuresAgent(file)) {
      refuse(
        `the attachment ${quoted(file.path)} sets up an agent CLI, and so can run commands. ` +
          consent,
      );
    }
  }
}
