import type { AgentRequest } from "../../agents/agent.ts";
import { CallError, FatalCallError, type Model } from "../../agents/model.ts";
import { PROVIDER_NAMES } from "../../agents/models/providers.ts";
import { withWorkspace, type Workspace } from "../../agents/workspace.ts";
import { prose } from "../../checks/prose.ts";
import { type Check, checkOf, looksAtActions, needsOf, runCheck } from "../../checks/registry.ts";
import type { JudgedTrial, Transcript } from "../../evals/trial.ts";
import { type Grade, grade } from "../../grading/grade.ts";
import { type AskJudge, callJudge } from "../../grading/judge.ts";
import { gapInFiles, gapInTranscript, replayChanges } from "../../grading/storedTrial.ts";
import type { Budget } from "../../runner/budget.ts";
import { hindranceIn, withheldTool } from "../../runner/hindrance.ts";
import { skillsFor, type Stage } from "../../runner/staging.ts";
import type { Skill } from "../../skills/skill.ts";
import type { JournalHeader } from "../../store/journal.ts";
import { attachedTo } from "../../suites/attachments.ts";
import { METRICS, type Task } from "../../suites/task.ts";

/** What is the same for every trial of a stored run. */
export interface Replay extends Stage {
  header: JournalHeader;
  /**
   * The version of the skill that ran. If that was not kept, this is today's, and `isSkillLost` is
   * set.
   */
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
  /** Undefined if the result depends on a check that was not regraded. */
  passed?: boolean;
  /** The results of today's checks, in order. A check that was not regraded is undefined. */
  checks: (Grade["checks"][number] | undefined)[];
  /** For a task with no checks, the judge's reasons. */
  reasons?: Grade["reasons"];
  gaps: Gap[];
}

const NO_TRANSCRIPT: Transcript = { steps: [], reportsTools: false, files: [] };
/**
 * A sample check that is used to test whether a task's metrics can be regraded. Metrics need the
 * same evidence as any other question for the judge.
 */
const METRIC: Check = checkOf(prose(METRICS.relevance));

/** Grades a stored trial as `runTrial` would today, on every check whose evidence was kept. */
export function regradeTrial(task: Task, trial: JudgedTrial, replay: Replay): Promise<NewGrade> {
  const readsFiles = task.checks.some((check) => needsOf(check).files);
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
  const request: AgentRequest = { taskId, input, followUps, skill, attachments, workspace };
  const meter = budget.unmetered;
  const askJudge: AskJudge = async (user, schema) =>
    callJudge(await replay.judge(), { taskId, user, schema }, budget);
  // If a task has checks, its metrics do not decide whether it passes, so the judge is not asked
  // for them.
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
  const gapIn = (check: Check): string | undefined => {
    const needs = needsOf(check);
    return gapInRun(check, task, trial, replay) ?? gapInTranscript(needs, answer, transcript) ??
      (needs.files && gapInFiles(needs.files, workspace!, transcript.files));
  };
  const tryAlone = async (check: Check): Promise<string | undefined> => {
    if (needsOf(check).judge) return undefined;
    const evidence = { taskId, answer, transcript, workspace, skill, meter };
    return await runCheck(check, evidence).then(() => undefined, whyNot);
  };
  const unknown = (reason: string): NewGrade => ({ checks: [], gaps: [{ reason }] });

  const gaps = new Map<Check, string>();
  for (const check of task.checks) {
    // Each check is first tried alone, so that one which throws does not stop the others.
    const gap = gapIn(check) ?? await tryAlone(check);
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
    const judged = kept().filter((check) => needsOf(check).judge);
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

/** Why a check cannot be regraded, if the run never had its evidence or did not keep it. */
function gapInRun(
  check: Check,
  task: Task,
  { transcript }: JudgedTrial,
  { header: { run, given }, isSkillLost }: Replay,
): string | undefined {
  const { judge, files } = needsOf(check);
  const readsActions = looksAtActions(check);
  const judgesAnswer = judge && !readsActions;
  if (!transcript) {
    // A run with no `versionHash` was written by 0.1.0. A model had no tools then, so its answer is
    // everything that it did.
    const isAnswerAll = !run.versionHash &&
      PROVIDER_NAMES.some((name) => run.agent?.startsWith(`${name}/`));
    const isEnough = judgesAnswer ? isAnswerAll : !readsActions && !task.followUps;
    if (!isEnough) return "this run kept only answers, not tool calls or files";
  }
  if (given?.abilities.workspace === false && readsActions) {
    return "the model had no tools in this run";
  }
  if (files && task.scaffold) return "the files of the scaffold were not kept";
  const readsSkill = task.skillPaths.length > 0 && (files || judgesAnswer) ||
    files?.paths.some((path) => /(^|\/)skills\//.test(path));
  if (isSkillLost && readsSkill) return "that version of the skill was not kept";
}
