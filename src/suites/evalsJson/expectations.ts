import {
  type Check,
  type Expectations,
  METRICS,
  PASS_MARK,
  type Suite,
  type Task,
  testsLoading,
} from "../../evals/task.ts";
import { scriptsOf, type Skill } from "../../skills/skill.ts";
import { basename } from "../../support/paths.ts";
import { defined, uniqueNames } from "../../support/values.ts";
import { checkOf } from "../checks.ts";
import { fingerprintOf } from "../fingerprint.ts";
import { prose } from "./check.ts";
import { escapeRegex } from "./patterns.ts";

// A case of an evals.json may say which skill it should load, and which script it should run.
// Not every agent can show that, so these become checks only once the agent is known.

/** What decides which expectations can be checked. */
export interface CheckContext {
  abilities: { offers?: boolean; shell: boolean; toolCalls: boolean };
  member: string;
  skill: Skill;
  siblings: Map<string, Skill>;
}

/** A case's expectations. A value of another type is the author's own, and means nothing here. */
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
export async function withExpectations(suite: Suite, context: CheckContext): Promise<Suite> {
  const keys = new Set(suite.warnings!.keys);
  const unique = uniqueNames();
  const tasks: Task[] = [];
  for (const task of suite.tasks) {
    const { expects = {} } = task;
    // A case with nothing else to judge keeps its checks, and is refused if they cannot be shown.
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
  // Beside checks a metric decides nothing, and the expected output must still be met.
  const metrics = task.metrics.map((metric) => checkOf(prose(METRICS[metric], PASS_MARK)));
  const checks = [...task.checks, ...metrics, ...added];
  const isChoiceAlone = !task.followUps &&
    checks.every(({ test }) => test.kind === "skill" && test.name === undefined);
  const offered = isChoiceAlone ? "until-loaded" : "whole";
  return {
    ...task,
    checks,
    metrics: [],
    ...checks.some(({ test }) => testsLoading(test)) && { offered },
  };
}

function loadChecks(expects: Expectations, { member, skill, siblings }: CheckContext): Check[] {
  if (!expectsChoice(expects)) return [];
  const { should_trigger: stated, expected_skill: name } = expects;
  const isOwn = name === member || name === (skill.name ?? member);
  const own = checkOf({ kind: "skill" }, { negated: !(stated ?? isOwn) });
  // A skill that the project lacks cannot be loaded. The case is then only not for this one.
  return name && !isOwn && siblings.has(name) ? [own, checkOf({ kind: "skill", name })] : [own];
}

function scriptChecks(
  { expected_script: name }: Expectations,
  { abilities, skill }: CheckContext,
): Check[] {
  const script = name && abilities.shell && abilities.toolCalls &&
    scriptsOf(skill).find((path) => `/${path}`.endsWith(`/${name.replace(/^\.\//, "")}`));
  if (!script) return [];
  // By its name alone, since an agent may change to its folder first.
  const source = `(?:[^\\w.-]|\\\\n)${escapeRegex(basename(script))}(?![\\w.-])`;
  const call = { tool: "shell", input: { source, flags: "" } };
  return [checkOf({ kind: "tool", call, min: 1 }, { label: `runs ${script}` })];
}
