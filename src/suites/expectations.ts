// A case of an evals.json may say which skill it should load, and which script it should run.
// Not every agent can show that, so these become checks only once the agent is known.

import { basename } from "../support/paths.ts";
import { prose } from "../checks/prose.ts";
import { type Check, checkOf, needsOf } from "../checks/registry.ts";
import { scriptsOf, type Skill } from "../skills/skill.ts";
import { defined, uniqueNames } from "../support/values.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { escapeRegex } from "./formats/evalsJsonChecks.ts";
import { type Expectations, METRICS, PASS_MARK, type Suite, type Task } from "./task.ts";

/** What decides which expectations can be checked. */
export interface ExpectationContext {
  abilities: { offers?: boolean; shell: boolean; toolCalls: boolean };
  member: string;
  skill: Skill;
  siblings: Map<string, Skill>;
}

/** Reads a case's expectations. A value of an unexpected type is ignored. */
export function expectationsIn(fields: Record<string, unknown>): Expectations {
  const name = (value: unknown): string | null | undefined =>
    value === null ? null : typeof value === "string" ? value.trim() || null : undefined;
  return defined({
    should_trigger: typeof fields.should_trigger === "boolean" ? fields.should_trigger : undefined,
    expected_skill: name(fields.expected_skill),
    expected_script: name(fields.expected_script),
  });
}

export function expectsChoice({ should_trigger, expected_skill }: Expectations = {}): boolean {
  return should_trigger !== undefined || expected_skill !== undefined;
}

/** Adds a check for each expectation that can be shown, and lists the others as not judged. */
export async function withExpectations(suite: Suite, context: ExpectationContext): Promise<Suite> {
  const keys = new Set(suite.warnings!.keys);
  const unique = uniqueNames();
  const tasks: Task[] = [];
  for (const task of suite.tasks) {
    const { expects = {} } = task;
    // A case with nothing else to judge gets these checks even if the agent cannot show a load. The
    // run is then refused with a clear message.
    const isBare = task.checks.length + task.metrics.length === 0;
    const loads = context.abilities.offers || isBare ? loadChecks(expects, context) : [];
    const runs = scriptChecks(expects, context);
    for (const key of Object.keys(expects)) {
      const isScript = key === "expected_script";
      if (isScript ? expects[key] && runs.length === 0 : loads.length === 0) keys.add(key);
    }
    const checked = withChecks(task, [...loads, ...runs]);
    tasks.push({ ...checked, fingerprint: unique(await fingerprintOf(checked)) });
  }
  return { ...suite, tasks, warnings: { ...suite.warnings!, keys } };
}

function withChecks(task: Task, added: Check[]): Task {
  if (added.length === 0) return task;
  // Once a task has checks, its metrics no longer decide whether it passes. So each metric becomes
  // a check, and the answer must still match the expected output.
  const metrics = task.metrics.map((metric) => checkOf(prose(METRICS[metric], PASS_MARK)));
  const checks = [...task.checks, ...metrics, ...added];
  const isChoiceAlone = !task.followUps &&
    checks.every((check) => needsOf(check).onlyOwnSkill);
  const offered = isChoiceAlone ? "until-loaded" : "whole";
  return {
    ...task,
    checks,
    metrics: [],
    ...checks.some((check) => needsOf(check).offer) && { offered },
  };
}

function loadChecks(
  expects: Expectations,
  { member, skill, siblings }: ExpectationContext,
): Check[] {
  if (!expectsChoice(expects)) return [];
  const { should_trigger: stated, expected_skill: name } = expects;
  const isOwn = name === member || name === (skill.name ?? member);
  const own = checkOf({ kind: "skill" }, { negated: !(stated ?? isOwn) });
  // If the project does not have the expected skill, only test that ours is not loaded.
  return name && !isOwn && siblings.has(name) ? [own, checkOf({ kind: "skill", name })] : [own];
}

function scriptChecks(
  { expected_script: name }: Expectations,
  { abilities, skill }: ExpectationContext,
): Check[] {
  const script = name && abilities.shell && abilities.toolCalls &&
    scriptsOf(skill).find((path) => `/${path}`.endsWith(`/${name.replace(/^\.\//, "")}`));
  if (!script) return [];
  // Only the script's file name is matched, because the agent may change to its folder first.
  const source = `(?:[^\\w.-]|\\\\n)${escapeRegex(basename(script))}(?![\\w.-])`;
  const call = { tool: "shell", input: { source, flags: "" } };
  return [checkOf({ kind: "tool", call, min: 1 }, { label: `runs ${script}` })];
}
