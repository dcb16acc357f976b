import type { Model } from "../../agents/model.ts";
import type { EvalRunRecord } from "../../evals/record.ts";
import type { TaskRun } from "../../evals/run.ts";
import type { Spent } from "../../evals/spent.ts";
import type { Task } from "../../evals/task.ts";
import { isJudged, type Trial } from "../../evals/trial.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { readSkill } from "../../skills/read.ts";
import { type JournalHeader, Journals, runIn } from "../../store/journal.ts";
import { skillOfRun } from "../../store/versions.ts";
import { setupHashOf } from "../../suites/fingerprint.ts";
import { loadSuite } from "../../suites/load.ts";
import { narrow } from "../../suites/select.ts";
import { InputError } from "../../support/errors.ts";
import type { Secrets } from "../../support/secrets.ts";
import { fitSuite } from "../planning/fitSuite.ts";
import type { Session } from "../session.ts";
import { changeIn, type GradeChange } from "./gradeChange.ts";
import { type Gap, regradeTrial, type Replay } from "./regradeTrial.ts";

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
  member: SkillLocation;
  suitePath: string;
  record: EvalRunRecord;
  /** Awaited before the judge is first called, and only if it is. */
  beforeJudging(): Promise<void>;
}

/** Grades a stored run with today's checks and judge. It calls no agent and stores nothing. */
export async function regrade(session: Session, request: RegradeRequest): Promise<Regraded> {
  const { project, settings, secrets, budget, pool } = session;
  const { member, suitePath, record } = request;
  const journals = new Journals(project.runsDir, record.member);
  const { journal, whole } = journals.readAbridged(record.runId ?? "");
  if (!journal) {
    throw new InputError(
      "That run's answers are not here: they stay on the machine that ran it. " +
        "Regrade it there, or run skilltrack eval.",
    );
  }

  const skill = await readSkill(member.dir, project.root, suitePath);
  const stated = await loadSuite({
    path: suitePath,
    root: project.root,
    skillDir: member.dir,
    skill,
  });
  const { given } = journal;
  const { suite, siblings } = await fitSuite(session, { member, skill, suitePath }, stated, {
    isIdle: true,
    offers: given?.abilities.offers ?? false,
    allowShell: given?.allowShell && given.abilities.shell,
  });
  const ran = skill.versionHash === record.versionHash
    ? skill
    : await skillOfRun(record, project, member.dir, suitePath);
  let judge: Promise<Model> | undefined;
  const replay: Replay = {
    header: journal,
    member: member.name,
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
    narrow(suite.tasks, settings.only, settings.tags).map(async (task) => {
      const old = await storedAs(task, stored, journal, secrets);
      const namesake = stored.find(({ id }) => id === task.id);
      if (old && !given && old.fingerprint !== task.fingerprint && task.attachments.length > 0) {
        session.noteOnce("This run did not record its attachments. They are taken to be today's.");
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
  if (budget.stopped) session.say("warning", `The judge was stopped: ${budget.stopped}`);
  return {
    member: member.name,
    suiteName: suite.name,
    runId: journal.run.runId,
    judge: { before: journal.run.judge ?? null, after: (await judge)?.label ?? null },
    trials,
    changes: results.flatMap(({ changes }) => changes),
    notRegraded: results.flatMap(({ notRegraded }) => notRegraded),
    spent: budget.spent,
  };
}

/** The stored task in which the agent was given what this one gives it. */
async function storedAs(
  task: Task,
  stored: TaskRun[],
  { given }: JournalHeader,
  secrets: Secrets,
): Promise<TaskRun | undefined> {
  const setup = await setupHashOf(task);
  const input = secrets.redact(task.input);
  // A run that recorded no setups is 0.1.0's, whose tasks had none of these, or a join of shards.
  const isPlain = !(task.offered || task.followUps || task.scaffold || task.env);
  const alike = stored.filter((old, i) =>
    old.fingerprint === task.fingerprint ||
    old.input === input && (given ? given.setups[i] === setup : isPlain)
  );
  return alike.find(({ id }) => id === task.id) ??
    alike.find(({ fingerprint }) => fingerprint === task.fingerprint) ?? alike[0];
}
