import type { AgentRequest } from "../agents/agent.ts";
import type { Meter } from "../agents/model.ts";
import type { CheckResult, JudgeQuestion } from "../checks/kind.ts";
import { type Check, needsOf, runCheck } from "../checks/registry.ts";
import type { JudgedTrial, Transcript } from "../evals/trial.ts";
import { METRICS, PASS_MARK, type Task } from "../suites/task.ts";
import type { TreeFile } from "../support/files.ts";
import { exceeds, mean, sum } from "../support/numbers.ts";
import type { Secrets } from "../support/secrets.ts";
import { type Exhibit, exhibitor } from "./exhibits.ts";
import { type AskJudge, judge } from "./judge.ts";
import type { Mark } from "./judgeReply.ts";

export type Grade = Pick<
  JudgedTrial,
  "passed" | "checks" | "scores" | "reasons"
>;

export interface Graders {
  askJudge: AskJudge;
  /** Applies the time limit to a check's command. */
  meter: Meter;
}

/** Grades an answer: machine checks first, then one call to the judge if needed. */
export async function grade(
  task: Task,
  request: AgentRequest,
  reply: string,
  transcript: Transcript,
  { askJudge, meter }: Graders,
): Promise<Grade> {
  const { secrets } = meter;
  const { taskId, workspace, skill } = request;
  const answer = reply.replace(/\r\n/g, "\n");

  const results = new Map<Check, CheckResult>();
  const questions = new Map<Check, JudgeQuestion>();
  for (const check of task.checks.toSorted((a, b) => turnOf(a) - turnOf(b))) {
    const step = await runCheck(check, { taskId, answer, transcript, workspace, skill, meter });
    if ("criterion" in step) questions.set(check, step);
    else results.set(check, step);
  }

  const criteria = [
    ...task.metrics.map((id) => ({ id, text: METRICS[id] })),
    ...[...questions.values()].map(({ criterion }, i) => ({ id: `c${i + 1}`, text: criterion })),
  ];
  let marks = new Map<string, Mark>();
  if (criteria.length > 0) {
    const attachments = filesForJudge([...questions.values()], request.attachments, secrets);
    marks = await judge({ task, answer, attachments, transcript }, criteria, askJudge, secrets);
  }
  [...questions].forEach(([check, { threshold }], i) => {
    const { score, reason } = marks.get(`c${i + 1}`)!;
    results.set(check, { holds: !exceeds(threshold, score), reason });
  });

  // Without the skill, a check that needs it is not scored, unless that would leave no check to
  // score.
  const isScored = ({ needsSkill }: Check): boolean =>
    !needsSkill || request.skill !== undefined || task.checks.every((check) => check.needsSkill);
  const checks = task.checks.map((check) => {
    const { holds, reason } = results.get(check)!;
    return {
      label: secrets.redact(check.label) + (isScored(check) ? "" : " (not scored)"),
      passed: holds === !check.negated,
      reason: reason && secrets.redact(reason),
    };
  });
  const scores = Object.fromEntries(task.metrics.map((id) => [id, marks.get(id)!.score]));
  const reasons = Object.fromEntries(task.metrics.map((id) => [id, marks.get(id)!.reason]));
  if (checks.length === 0) {
    return { passed: !exceeds(PASS_MARK, mean(Object.values(scores))), checks, scores, reasons };
  }

  const isWeighted = task.checks.some((check) => isScored(check) && check.weight > 0);
  const weights = task.checks.map((check) => !isScored(check) ? 0 : isWeighted ? check.weight : 1);
  const assertions = sum(weights.filter((_, i) => checks[i].passed)) /
    sum(weights);
  return {
    passed: checks.every(({ passed }, i) => passed || !isScored(task.checks[i])),
    checks,
    scores: { ...scores, assertions },
    reasons,
  };
}

/** A command may change files, so it runs after the other machine checks. The judge comes last. */
function turnOf(check: Check): number {
  const needs = needsOf(check);
  return needs.judge ? 2 : needs.command ? 1 : 0;
}

/** The files that the questions are about, as they are now, and then the task's attachments. */
function filesForJudge(
  questions: JudgeQuestion[],
  attachments: TreeFile[],
  secrets: Secrets,
): Exhibit[] {
  const asked = new Map(questions.flatMap(({ file }) => file ? [[file.path, file]] : []));
  const exhibit = exhibitor(secrets);
  return [...asked.values(), ...attachments.filter(({ path }) => !asked.has(path))]
    .map(({ path, bytes }) => exhibit(path, () => bytes));
}
