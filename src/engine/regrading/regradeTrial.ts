import type { Request } from "../../agents/agent.ts";
import { CallError, FatalCallError } from "../../agents/errors.ts";
import type { Model } from "../../agents/model.ts";
import { PROVIDER_NAMES } from "../../agents/names.ts";
import { withWorkspace, type Workspace } from "../../agents/workspace.ts";
import { type Check, METRICS, type Task, type Test } from "../../evals/task.ts";
import type { Transcript } from "../../evals/transcript.ts";
import type { JudgedTrial } from "../../evals/trial.ts";
import { type Grade, grade } from "../../grading/grade.ts";
import { type AskJudge, callJudge } from "../../grading/judge.ts";
import { gapInTranscript, needsTranscript } from "../../grading/keptTranscript.ts";
import { gapInFiles, pathsOf, replayChanges } from "../../grading/keptWorkspace.ts";
import { testByMachine } from "../../grading/machineChecks.ts";
import type { Budget } from "../../runner/budget.ts";
import { hindranceIn, withheldTool } from "../../runner/hindrance.ts";
import { skillsFor, type Stage } from "../../runner/staging.ts";
import type { Skill } from "../../skills/skill.ts";
import type { JournalHeader } from "../../store/journal.ts";
import { attachedTo } from "../../suites/attachments.ts";

/** What is the same for every trial of a stored run. */
export interface Replay extends Stage {
  header: JournalHeader;
  /** The version that ran, or today's if `isSkillLost`. */
  skill: Skill;
  isSkillLost: boolean;
  budget: Budget;
  /** Called only if a check that can be regraded needs it. */
  judge(): Promise<Model>;
}

/** What was not regraded, and why. With no `check`, it is the whole trial. */
export interface Gap {
  check?: string;
  reason: string;
}

export interface NewGrade {
  /** Nothing if it depends on what was not regraded. */
  passed?: boolean;
  /** Today's checks, in order. Nothing stands for one that was not regraded. */
  checks: (Grade["checks"][number] | undefined)[];
  /** For a task with no checks, the judge's reasons. */
  reasons?: Grade["reasons"];
  gaps: Gap[];
}

const NO_TRANSCRIPT: Transcript = { steps: [], reportsTools: false, files: [] };
/** A metric needs of a trial what any sentence for the judge does. */
const METRIC: Test = { kind: "prose", text: METRICS.relevance, threshold: 0 };

/** Grades a stored trial as `runTrial` would today, on every check whose evidence was kept. */
export function regradeTrial(task: Task, trial: JudgedTrial, replay: Replay): Promise<NewGrade> {
  const readsFiles = task.checks.some(({ test }) => pathsOf(test).length > 0);
  if (!trial.transcript || !(readsFiles || trial.denied)) return gradeKept(task, trial, replay);
  const attachments = attachedTo(task, replay.skill);
  return withWorkspace({ ...skillsFor(replay, task, replay.skill), attachments }, (workspace) => {
    replayChanges(workspace, trial.transcript!.files);
    return gradeKept(task, trial, replay, workspace);
  });
}

async function gradeKept(
  task: Task,
  trial: JudgedTrial,
  replay: Replay,
  workspace?: Workspace,
): Promise<NewGrade> {
  const { skill, budget, header: { given } } = replay;
  const { answer, transcript = NO_TRANSCRIPT } = trial;
  const { id: taskId, input, followUps = [] } = task;
  const attachments = attachedTo(task, skill);
  const request: Request = { taskId, input, followUps, skill, attachments, workspace };
  const meter = budget.unmetered;
  const askJudge: AskJudge = async (user, schema) =>
    callJudge(await replay.judge(), { taskId, user, schema }, budget);
  // Beside checks a metric decides nothing, so no call is spent on it.
  const gradeOn = (checks: Check[]): Promise<Grade> =>
    grade(
      { ...task, checks, metrics: task.checks.length > 0 ? [] : task.metrics },
      request,
      answer,
      transcript,
      { askJudge, meter },
    );
  const whyNot = (error: unknown): string => {
    budget.interrupt.throwIfAborted();
    if (!(error instanceof CallError)) throw error;
    if (error instanceof FatalCallError) budget.stop(error);
    return budget.secrets.redact(error.message);
  };
  const gapIn = (test: Test): string | undefined =>
    gapInRun(test, task, trial, replay) ?? gapInTranscript(test, answer, transcript) ??
      (pathsOf(test).length > 0 ? gapInFiles(test, workspace!, transcript.files) : undefined);
  const unknown = (reason: string): NewGrade => ({ checks: [], gaps: [{ reason }] });

  const gaps = new Map<Check, string>();
  for (const check of task.checks) {
    const { test, negated } = check;
    // Each is tried alone, so that one which cannot be decided leaves the others their grades.
    const gap = gapIn(test) ??
      (test.kind === "prose"
        ? undefined
        : await testByMachine(test, negated, answer, request, transcript, meter).then(
          () => undefined,
          whyNot,
        ));
    if (gap) gaps.set(check, gap);
  }
  const kept = (): Check[] => task.checks.filter((check) => !gaps.has(check));

  let graded: Grade | undefined;
  if (task.checks.length === 0) {
    const result = gapIn(METRIC) ?? await gradeOn([]).catch(whyNot);
    if (typeof result === "string") return unknown(result);
    graded = result;
  }
  while (!graded && kept().length > 0) {
    const result = await gradeOn(kept()).catch(whyNot);
    const judged = kept().filter(({ test }) => test.kind === "prose");
    if (typeof result !== "string") graded = result;
    else if (judged.length === 0) return unknown(result);
    else for (const check of judged) gaps.set(check, result);
  }

  const hindrance = graded?.passed === false && given &&
    (hindranceIn({ transcript }, skill, workspace) ??
      withheldTool(kept(), transcript, given.abilities));
  if (hindrance) return unknown(hindrance);
  return {
    passed: gaps.size > 0 && graded?.passed ? undefined : graded?.passed,
    checks: task.checks.map((check) => graded?.checks[kept().indexOf(check)]),
    reasons: graded?.reasons,
    gaps: [...gaps].map(([{ label }, reason]) => ({ check: budget.secrets.redact(label), reason })),
  };
}

/** What a test needs that this kind of run never had, or no longer has. */
function gapInRun(
  test: Test,
  task: Task,
  { transcript }: JudgedTrial,
  { header: { run, given }, isSkillLost }: Replay,
): string | undefined {
  const readsFiles = pathsOf(test).length > 0;
  const isOnAnswer = test.kind === "prose" && !readsFiles;
  if (!transcript) {
    // In 0.1.0, which had no `versionHash`, a model had no tools: its answer is all that it did.
    const isAll = !run.versionHash &&
      PROVIDER_NAMES.some((name) => run.agent?.startsWith(`${name}/`));
    const isEnough = isOnAnswer ? isAll : !needsTranscript(test) && !task.followUps;
    if (!isEnough) return "this run kept only answers, not tool calls or files";
  }
  if (given?.abilities.workspace === false && needsTranscript(test) && !isOnAnswer) {
    return "the model had no tools in this run";
  }
  if (readsFiles && task.scaffold) return "the files of the scaffold were not kept";
  const readsSkill = task.skillPaths.length > 0 && (readsFiles || isOnAnswer) ||
    pathsOf(test).some((path) => /(^|\/)skills\//.test(path));
  if (isSkillLost && readsSkill) return "that version of the skill was not kept";
}
