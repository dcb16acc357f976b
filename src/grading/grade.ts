import type { Request } from "../agents/agent.ts";
import { CallError } from "../agents/errors.ts";
import type { Meter } from "../agents/model.ts";
import { type Check, METRICS, PASS_MARK, type Task } from "../evals/task.ts";
import type { Transcript } from "../evals/transcript.ts";
import type { JudgedTrial } from "../evals/trial.ts";
import { type Bytes, textOf } from "../support/files.ts";
import { exceeds, mean, sum } from "../support/numbers.ts";
import type { CheckResult } from "./checkResult.ts";
import { exhibitor } from "./exhibits.ts";
import { type AskJudge, judge } from "./judge.ts";
import type { Mark } from "./judgeReply.ts";
import { testByMachine } from "./machineChecks.ts";
import { fileIn } from "./matches.ts";

export type Grade = Pick<
  JudgedTrial,
  "passed" | "checks" | "scores" | "reasons"
>;

export interface Graders {
  askJudge: AskJudge;
  /** Times a check's command. */
  meter: Meter;
}

/** Grades an answer: machine checks first, then one call to the judge if needed. */
export async function grade(
  task: Task,
  request: Request,
  reply: string,
  transcript: Transcript,
  { askJudge, meter }: Graders,
): Promise<Grade> {
  const { secrets } = meter;
  const answer = reply.replace(/\r\n/g, "\n");

  // Commands go last, since they may change the files that other checks read.
  const results = new Map<Check, CheckResult>();
  const isCommand = ({ test }: Check): number => Number(test.kind === "command");
  for (const check of task.checks.toSorted((a, b) => isCommand(a) - isCommand(b))) {
    const { test, negated } = check;
    if (test.kind !== "prose") {
      results.set(check, await testByMachine(test, negated, answer, request, transcript, meter));
    }
  }

  const focused = new Map<string, Bytes>();
  const prose = task.checks.flatMap((check) => {
    if (check.test.kind !== "prose") return [];
    const { file } = check.test;
    if (file !== undefined) {
      const bytes = fileIn(request.workspace!, file);
      if (!bytes) {
        results.set(check, { holds: undefined, reason: `${file} is not in the workspace` });
        return [];
      }
      if (textOf(bytes) === undefined) {
        throw new CallError(`the judge cannot read ${file}: it is not text.`);
      }
      // One that the agent wrote is shown with its work.
      if (!transcript.files.some(({ path, text }) => path === file && text !== undefined)) {
        focused.set(file, bytes);
      }
    }
    return [{ check, ...check.test }];
  });
  const criteria = [
    ...task.metrics.map((id) => ({ id, text: METRICS[id] })),
    ...prose.map(({ text }, i) => ({ id: `c${i + 1}`, text })),
  ];
  const given = criteria.length === 0 ? [] : [
    ...[...focused].map(([path, bytes]) => ({ path, bytes })),
    ...request.attachments.filter(({ path }) => !focused.has(path)),
  ];
  const exhibit = exhibitor(secrets);
  const attachments = given.map(({ path, bytes }) => exhibit(path, () => bytes));
  const marks = criteria.length > 0
    ? await judge({ task, answer, attachments, transcript }, criteria, askJudge, secrets)
    : new Map<string, Mark>();
  prose.forEach(({ check, threshold }, i) => {
    const { score, reason } = marks.get(`c${i + 1}`)!;
    results.set(check, { holds: !exceeds(threshold, score), reason });
  });

  // If every check needs the skill, there is nothing else to compare by.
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
