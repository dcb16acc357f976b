import { HOW_TO_RUN_OLD_VERSIONS } from "../../agents/agent.ts";
import { configuresAgent } from "../../agents/clis/registry.ts";
import { needsOf } from "../../checks/registry.ts";
import type { EvalRunRecord } from "../../evals/record.ts";
import { skillsNamed } from "../../skills/find.ts";
import { readSkill } from "../../skills/read.ts";
import { allFilesOf, scriptsOf, SKILL_FILE } from "../../skills/skill.ts";
import { notesOnWithheld } from "../../skills/withheld.ts";
import { recordedDir } from "../../store/histories.ts";
import { fileWithSecret } from "../../store/snapshots.ts";
import { attachedTo } from "../../suites/attachments.ts";
import type { Task } from "../../suites/task.ts";
import { at, InputError } from "../../support/errors.ts";
import { textOf } from "../../support/files.ts";
import { displayPath, join } from "../../support/paths.ts";
import { listed, quoted } from "../../support/text.ts";
import type { Settings } from "../options.ts";
import type { Session } from "../session.ts";
import type { Plan } from "./plan.ts";

/** Refuses two different skills of one name, whose runs would share a history. */
export async function checkName(
  root: string,
  { location, skill, suitePath, history }: Plan,
): Promise<void> {
  const namesakes = skillsNamed(root, location.name).map(({ dir }) => dir);
  const others = [...namesakes, recordedDir(root, history.runs) ?? location.dir];
  for (const dir of new Set(others)) {
    if (
      dir === location.dir ||
      (await readSkill(dir, root, suitePath)).versionHash === skill.versionHash
    ) continue;
    throw new InputError(
      `${displayPath(join(location.dir, SKILL_FILE))} and ${
        displayPath(join(dir, SKILL_FILE))
      } are ` +
        "different skills named " +
        `${quoted(location.name)}, and would share one history. ` +
        "Rename one, or make one a link to the other.",
    );
  }
}

/** Refuses a run whose result would mislead, or that needs the user's consent. */
export function checkRunnable(plan: Plan, settings: Settings): void {
  // A merge base is checked in oldSide.ts, where a fault matters only if a task fails.
  if (plan.against && !plan.against.isBase && plan.agent?.abilities.otherVersions === false) {
    throw new InputError(`--against would test one version twice. ${HOW_TO_RUN_OLD_VERSIONS}`);
  }
  checkTasks(plan, settings);
}

/** Refuses a task that the plan's agent cannot do, or that needs the user's consent. */
export function checkTasks(plan: Plan, settings: Settings): void {
  at(displayPath(plan.suitePath), () => {
    for (const task of plan.tasks) {
      at(`case ${quoted(task.id)}`, () => checkTask(task, plan, settings));
    }
  });
}

function checkTask(task: Task, { skill, agent }: Plan, settings: Settings): void {
  const refuse = (message: string): never => {
    throw new InputError(message);
  };
  const attachments = attachedTo(task, skill);
  const isPlainModel = agent?.abilities.workspace === false;
  // An agent CLI reads settings files in its workspace. A model with skilltrack's own tools does
  // not.
  const ignoresSettings = isPlainModel || agent?.abilities.ignoresSettings;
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
  for (const check of task.checks) {
    const { label } = check;
    const { command, calls, files } = needsOf(check);
    if (command && !settings.allowCommands) {
      refuse(`the check ${quoted(label)} runs the command ${quoted(command)}. ${consent}`);
    }
    if (calls && isPlainModel) {
      refuse(
        `the check ${quoted(label)} looks at tool calls, and the model has no tools. ${useCli}`,
      );
    }
    if (files && isPlainModel) {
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
    if (!ignoresSettings && !settings.allowCommands && configuresAgent(file)) {
      refuse(
        `the attachment ${quoted(file.path)} sets up an agent CLI, and so can run commands. ` +
          consent,
      );
    }
  }
}

/** What the user should know before the first call, though it stops nothing. */
export function cautionsFor(
  { skill, suite, agent, against, history }: Plan,
  { settings, secrets }: Pick<Session, "settings" | "secrets">,
): string[] {
  // A file that SKILL.md does not name, such as a licence, is seldom meant for the model. So unless
  // the user turned tools off, only references and scripts are worth a warning.
  const unseen = allFilesOf(skill).map(({ path }) => path).filter((path) =>
    settings.tools === false ? path !== SKILL_FILE : /^(references|scripts)\//.test(path)
  );
  const scripts = scriptsOf(skill);
  const keys = [...suite.warnings?.keys ?? []];
  const leak = fileWithSecret(skill, secrets);
  const lookalike = lookalikeOf(suite.name, history.runs);
  return [
    lookalike !== undefined &&
    `Runs of the suite ${JSON.stringify(lookalike)} are not compared: ` +
      `this one is ${JSON.stringify(suite.name)}.`,
    leak !== undefined &&
    `The skill's ${leak} holds a key, so no snapshot of this version is kept. ` +
      "Take the key out, or list the file in a .gitignore inside the skill.",
    agent?.abilities.workspace === false && unseen.length > 0 &&
    `${
        settings.tools === false ? "With --no-tools" : `Since ${SKILL_FILE} names no other file`
      }, ` +
      `the model cannot open these files, so they go untested: ${listed(unseen)}.`,
    keys.length > 0 && `Nothing is judged by these keys in the suite: ${listed(keys)}.`,
    ...[...suite.warnings?.types ?? []].map(([type, meant]) =>
      `The check type ${quoted(type)} is unknown, so the judge goes by its prose.` +
      (meant ? ` Did you mean "${meant}"?` : "")
    ),
    ...notesOnWithheld(skill),
    ...suite.notes ?? [],
    ...(suite.vacuous ?? []).map((source) =>
      `The pattern ${quoted(source)} matches the empty string, and so any text: its check can ` +
      'never fail, or if negated, never pass. Look for a stray "|", "*" or "?".'
    ),
    settings.against !== undefined && !against &&
    `The skill is not in ${settings.against}, so it is compared with its history alone.`,
    against && !against.skill && settings.isolate === false &&
    "With --no-isolate, an agent CLI loads your personal skills. If this one is among them, the comparison is spoilt.",
    agent?.abilities.workspace && !agent.abilities.shell && scripts.length > 0 &&
    `The agent may not run this skill's scripts (${listed(scripts, 3)}). ` +
      "If it needs them, and you trust them, give --allow-shell.",
  ].filter((caution) => typeof caution === "string");
}

/** A suite in the history whose name differs only in case, width or punctuation. */
function lookalikeOf(name: string, runs: EvalRunRecord[]): string | undefined {
  const fold = (text: string): string =>
    text.normalize("NFKC").toLowerCase().replace(/[\s._-]/g, "");
  const others = new Set(
    runs.filter(({ suiteName }) => suiteName !== name).map(({ suiteName }) => suiteName),
  );
  return [...others].find((other) => fold(other) === fold(name));
}
