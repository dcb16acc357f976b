// Connects a prepared run to what runs its trials: the journal, the runner and the gate's source.
import type { EvalRunRecord } from "../../evals/record.ts";
import { isJudged, NO_SKILL, type Trial } from "../../evals/trial.ts";
import { errored } from "../../importers/imported.ts";
import { Account } from "../../runner/budget.ts";
import { Runner } from "../../runner/runner.ts";
import { type Skill, skillOf } from "../../skills/skill.ts";
import { withoutAnswers } from "../../skills/withheld.ts";
import { type Journal, type JournalHeader, Journals } from "../../store/journal.ts";
import type { Project } from "../../store/project.ts";
import { skillOfRun, type StandInOptions } from "../../store/versions.ts";
import { needsJudge } from "../../suites/task.ts";
import { reasonOf } from "../../support/errors.ts";
import { displayPath } from "../../support/paths.ts";
import { seeded } from "../../support/random.ts";
import { CannotRunOld, type RunTrial, type TrialSource } from "../../verdict/gate/extraTrials.ts";
import type { Membership } from "../../verdict/gate/stake.ts";
import { byFingerprint } from "../../verdict/rates.ts";
import { answerCharsOf, type OtherSide, type Plan, withToolsIfNeeded } from "../planning/plan.ts";
import { cautionsFor } from "../planning/preflight.ts";
import type { Session } from "../session.ts";
import type { PreparedRun } from "./prepare.ts";

/** Starts a run's journal. If it cannot be written, the user is warned and the run goes on. */
export function openJournal(
  { project: { runsDir }, secrets, log }: Pick<Session, "project" | "secrets" | "log">,
  header: JournalHeader,
  resumes?: string,
): Journal {
  const onError = (error: unknown): void =>
    log.say(
      "warning",
      `Cannot keep answers in ${displayPath(runsDir)}: ${reasonOf(error)}. ` +
        `"show" and --resume will not have this run.`,
    );
  return new Journals(runsDir, header.run.member).start({ header, secrets, resumes, onError });
}

/** Says what is about to run. */
export function announce(
  session: Pick<Session, "settings" | "secrets" | "log">,
  plan: PreparedRun,
): void {
  const { skill, agent, judge } = plan;
  const { member, version, suiteName, tasks } = plan.header.run;
  session.log.emit({
    type: "run-started",
    member,
    version,
    skillHash: skill.hash,
    versionHash: skill.versionHash,
    suiteName,
    taskCount: tasks.length,
    resumedCount: plan.resumed.length,
    agent: agent!.description,
    judge: judge?.description,
  });
  for (const caution of cautionsFor(plan, session)) session.log.say("note", caution);
}

export function runnerFor(
  { pool, budget, settings, log }: Pick<Session, "pool" | "budget" | "settings" | "log">,
  plan: PreparedRun,
  journal: Journal,
): Runner {
  const { agent, judge, siblings, resumed, header } = plan;
  const { member } = header.run;
  const model = plan.compared && agent!.model;
  return new Runner({
    skillName: member,
    siblings,
    agent: agent!,
    judge,
    resumed,
    pool,
    budget,
    account: new Account((_, total) => journal.tally(total), header.spent),
    keepWorkspaces: settings.keepWorkspaces,
    answerChars: answerCharsOf(plan),
    onQueued: ({ id: taskId }, purpose) =>
      log.emit({ type: "trial-queued", member, taskId, purpose }),
    onFinished(task, entry, purpose) {
      const { trial } = entry;
      journal.add(entry);
      log.emit({ type: "trial-finished", member, model, taskId: task.id, purpose, trial });
      if (isJudged(trial) && needsJudge(task) && !trial.transcript!.reportsTools) {
        log.noteOnce(
          "The agent reports no tool calls, so the judge cannot tell what it ran. " +
            "A command can append them to $SKILLTRACK_TRANSCRIPT.",
        );
      }
    },
  });
}

export interface PlannedTrials extends TrialSource {
  /** A sentence for each old version that was lost, and that a committed one stood in for. */
  standIns: Set<string>;
}

/** Gives the gate its way to run extra trials. */
export function trialSourceFor(
  { project, settings }: Pick<Session, "project" | "settings">,
  plan: PreparedRun,
  runner: Runner,
  { rivals, members }: Membership,
): PlannedTrials {
  const { against, header: { gate } } = plan;
  const tasks = byFingerprint(plan);
  const on = (side: Omit<OtherSide, "name">, which: string): RunTrial => (fingerprint) => {
    const activity = "checking the change with extra trials";
    const purpose = { label: `extra trial, ${which}`, activity };
    return runner.trial(tasks.get(fingerprint)!, side.skill, purpose, side);
  };
  const standIns = new Set<string>();
  return {
    standIns,
    concurrency: settings.concurrency,
    random: seeded(gate!.seed),
    attempt: gate!.attempt,
    // Runs that finished in an earlier attempt may have used a share of the error budget then. So a
    // resumed run counts every run of the command as a rival.
    rivals: () => rivals().then((count) => gate!.attempt > 1 ? members() : count),
    current: on({ skill: plan.skill }, "this version"),
    async on(run) {
      if (against?.error) return () => Promise.resolve(errorOn(against));
      if (plan.isPullRequest) return on(against!, "old version");
      if (!plan.agent!.abilities.otherVersions) return "command-ignores-skill";
      if (run.skillHash === NO_SKILL) return on({}, "no skill");
      let standIn: string | undefined;
      const old = await runnableVersion(project, plan, run, {
        unlike: [plan.skill],
        onStandIn: (note) => standIn = note,
      });
      if (!old) return "old-version-missing";
      if ((await skillOf(old.files, old.linked)).versionHash === plan.skill.versionHash) {
        return "same-version";
      }
      // If the edit removed the last mention of a file, this run has no tools. The old version
      // still needs them: without them it would fail too, and the edit would wrongly look harmless.
      const agent = await withToolsIfNeeded(plan.agent!, [], [old]);
      const runOld = on({ skill: old, agent }, "old version");
      if (standIn === undefined) return runOld;
      const note = standIn;
      standIns.add(note);
      return unlessWorseThan(run, runOld, () => standIns.delete(note));
    },
  };
}

/**
 * Runs a stand-in for as long as it does as well as the recorded run. A stand-in may be a worse
 * draft, whose failures would excuse the edit. So once it fails a check that the run passed, it is
 * dropped, and the old version counts as missing.
 */
function unlessWorseThan(run: EvalRunRecord, runTrial: RunTrial, onDropped: () => void): RunTrial {
  const recorded = byFingerprint(run);
  return async (fingerprint) => {
    const [trial, outcome] = [await runTrial(fingerprint), recorded.get(fingerprint)];
    const isWorse = outcome && isJudged(trial) && (!trial.passed && outcome.passes > 0 ||
      trial.checks.some(({ passed }, i) => !passed && outcome.checks?.[i]));
    if (!isWorse) return trial;
    onDropped();
    throw new CannotRunOld("old-version-missing");
  };
}

/**
 * The version that a recorded run tested, as an agent may see it, or undefined if it can no longer
 * be found.
 */
export async function runnableVersion(
  project: Project,
  plan: Plan,
  run: EvalRunRecord,
  standIn?: StandInOptions,
): Promise<Skill | undefined> {
  const place = { dir: plan.location.dir, root: project.root, suitePath: plan.suitePath };
  const skill =
    [plan.skill, plan.against?.skill].find((skill) =>
      skill && skill.versionHash === run.versionHash
    ) ??
      await skillOfRun(run, project, place.dir, place.suitePath, standIn);
  return skill && withoutAnswers(skill, place);
}

/** The result of any trial on a merge base that cannot be run. */
export function errorOn({ name, error }: OtherSide): Trial {
  return errored(`${name} cannot be run. ${error}`);
}
