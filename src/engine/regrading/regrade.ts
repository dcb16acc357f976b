import type { Model } from "../../agents/model.ts";
import type { EvalRunRecord } from "../../evals/record.ts";
import type { TaskRun } from "../../evals/run.ts";
import type { Spent } from "../../evals/spent.ts";
import { isJudged, type JudgedTrial, type Trial } from "../../evals/trial.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { type JournalHeader, Journals, runIn } from "../../store/journal.ts";
import { skillOfRun } from "../../store/versions.ts";
import { setupHashOf } from "../../suites/fingerprint.ts";
import { selectTasks } from "../../suites/load.ts";
import type { Task } from "../../suites/task.ts";
import { InputError } from "../../support/errors.ts";
import type { Secrets } from "../../support/secrets.ts";
import { copyOf, excerpt } from "../../support/text.ts";
import { readSkillAndSuite } from "../planning/makePlan.ts";
import type { Session } from "../session.ts";
import { type Gap, type NewGrade, regradeTrial, type Replay } from "./regradeTrial.ts";

export interface Regraded {
  member: string;
  suiteName: string;
  runId: string;
  /** The judge then and now; null where there was none. */
  judge: { before: string | null; after: string | null };
  /** The trials that have a grade today, and how many of those passed then and pass now. */
  trials: { regraded: number; passedBefore: number; passedAfter: number };
  changes: GradeChange[];
  notRegraded: (Gap & { task: string; trials: number })[];
  spent: Spent;
}

export interface RegradeRequest {
  location: SkillLocation;
  suitePath: string;
  record: EvalRunRecord;
  /** Awaited before the judge is first called, and only if it is. */
  beforeJudging(): Promise<void>;
}

/** Grades a stored run with today's checks and judge. It calls no agent and stores nothing. */
export async function regrade(session: Session, request: RegradeRequest): Promise<Regraded> {
  const { project, settings, secrets, budget, pool, log } = session;
  const { location, suitePath, record } = request;
  const journals = new Journals(project.runsDir, record.member);
  const { journal, whole } = journals.readAbridged(record.runId ?? "");
  if (!journal) {
    throw new InputError(
      "That run's answers are not here: they stay on the machine that ran it. " +
        "Regrade it there, or run skilltrack eval.",
    );
  }

  const { given } = journal;
  const { skill, suite, siblings } = await readSkillAndSuite(
    session,
    location,
    suitePath,
    () =>
      Promise.resolve({
        offers: given?.abilities.offers ?? false,
        toolCalls: true,
        shell: (given?.allowShell && given.abilities.shell) ?? false,
      }),
  );
  const ran = skill.versionHash === record.versionHash
    ? skill
    : await skillOfRun(record, project, location.dir, suitePath);
  let judge: Promise<Model> | undefined;
  const replay: Replay = {
    header: journal,
    skillName: location.name,
    siblings,
    skillHome: given?.skillHome,
    skill: ran ?? skill,
    isSkillLost: !ran,
    budget,
    judge: () => judge ??= request.beforeJudging().then(() => session.judge()),
  };

  const trials = { regraded: 0, passedBefore: 0, passedAfter: 0 };
  async function regradeOne(
    task: Task,
    stub: Trial,
    index: number,
  ): Promise<{ change?: GradeChange; gaps: Gap[] }> {
    budget.interrupt.throwIfAborted();
    const trial = whole(stub);
    if (!isJudged(trial)) return { gaps: [{ reason: "the trial ended in an error" }] };
    const now = await regradeTrial(task, trial, replay);
    if (now.passed !== undefined) {
      trials.regraded++;
      trials.passedBefore += Number(trial.passed);
      trials.passedAfter += Number(now.passed);
    }
    const change = changeIn(task, trial, now, secrets);
    return { change: change && { task: task.id, trial: index + 1, ...change }, gaps: now.gaps };
  }

  const stored = runIn(journal).tasks;
  const results = await Promise.all(
    selectTasks(suite.tasks, settings.only, settings.tags).map(async (task) => {
      const old = await storedAs(task, stored, journal, secrets);
      const namesake = stored.find(({ id }) => id === task.id);
      if (old && !given && old.fingerprint !== task.fingerprint && task.attachments.length > 0) {
        log.noteOnce("This run did not record its attachments. They are taken to be today's.");
      }
      if (!old?.trials.length) {
        const reason = namesake && !old
          ? "its prompt, or what goes with it, has changed"
          : "it was not in that run";
        return {
          changes: [],
          notRegraded: [{ task: task.id, reason, trials: namesake?.trials.length ?? 0 }],
        };
      }
      const each = await Promise.all(
        old.trials.map((trial, i) => pool.run(() => regradeOne(task, trial, i))),
      );
      const gaps = Map.groupBy(each.flatMap(({ gaps }) => gaps), (gap) => JSON.stringify(gap));
      return {
        changes: each.flatMap(({ change }) => change ?? []),
        notRegraded: [...gaps.values()].map((same) => ({
          task: task.id,
          ...same[0],
          trials: same.length,
        })),
      };
    }),
  );
  if (budget.stopped) log.say("warning", `The judge was stopped: ${budget.stopped}`);
  return {
    member: location.name,
    suiteName: suite.name,
    runId: journal.run.runId,
    judge: { before: journal.run.judge ?? null, after: (await judge)?.label ?? null },
    trials,
    changes: results.flatMap(({ changes }) => changes),
    notRegraded: results.flatMap(({ notRegraded }) => notRegraded),
    spent: budget.spent,
  };
}

/** Finds the stored task that gave the agent the same prompt and files as today's `task` does. */
async function storedAs(
  task: Task,
  stored: TaskRun[],
  { given }: JournalHeader,
  secrets: Secrets,
): Promise<TaskRun | undefined> {
  const setup = await setupHashOf(task);
  const input = secrets.redact(task.input);
  // Runs of 0.1.0 and joined shards did not record their setups. They match only a task with none.
  const isPlain = !(task.offered || task.followUps || task.scaffold || task.env);
  const alike = stored.filter((old, i) =>
    old.fingerprint === task.fingerprint ||
    old.input === input && (given ? given.setups[i] === setup : isPlain)
  );
  return alike.find(({ id }) => id === task.id) ??
    alike.find(({ fingerprint }) => fingerprint === task.fingerprint) ?? alike[0];
}

const REASON_CHARS = 500;

/** A trial whose grade changed, as a whole or on one check. Null means that there is no grade. */
export interface GradeChange {
  task: string;
  /** Counts from 1. */
  trial: number;
  before: boolean;
  after: boolean | null;
  checks: { label: string; before: boolean | null; after: boolean; reason?: string }[];
}

function changeIn(
  task: Task,
  trial: JudgedTrial,
  now: NewGrade,
  secrets: Secrets,
): Omit<GradeChange, "task" | "trial"> | undefined {
  const isFlipped = now.passed !== undefined && now.passed !== trial.passed;
  const labels = task.checks.map(({ label }) => secrets.redact(label));
  const olds = pairedWith(labels, trial.checks);
  const checks = now.checks.flatMap((check, i) => {
    const before = olds[i]?.passed ?? null;
    // A new check that passes changes nothing.
    if (!check || check.passed === (before ?? true)) return [];
    return [{ label: check.label, before, after: check.passed, reason: check.reason }];
  });
  const metrics = Object.entries(isFlipped ? now.reasons ?? {} : {})
    .map(([label, reason]) => ({ label, before: trial.passed, after: now.passed!, reason }));
  if (!isFlipped && checks.length === 0) return undefined;
  return {
    before: trial.passed,
    after: now.passed ?? null,
    checks: [...checks, ...metrics].map(({ reason, ...check }) => ({
      ...check,
      reason: reason && copyOf(excerpt(reason, REASON_CHARS)),
    })),
  };
}

/**
 * Finds each label's old check. Editing a check changes its label, so if the number of checks is
 * the same, those with no namesake are paired in order.
 */
function pairedWith<T extends { label: string }>(labels: string[], old: T[]): (T | undefined)[] {
  const left = [...old];
  const named = labels.map((label) => {
    const index = left.findIndex((check) => check.label === label);
    return index < 0 ? undefined : left.splice(index, 1)[0];
  });
  return labels.length === old.length ? named.map((check) => check ?? left.shift()) : named;
}
