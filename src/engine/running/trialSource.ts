import type { EvalRunRecord } from "../../evals/record.ts";
import { NO_SKILL } from "../../evals/trial.ts";
import type { Runner } from "../../runner/runner.ts";
import { type Skill, skillOf } from "../../skills/skill.ts";
import { isTriggerFile } from "../../skills/triggerFiles.ts";
import { skillOfRun } from "../../store/versions.ts";
import type { NoEvidence, RunTrial, TrialSource } from "../../verdict/gate/inquiry.ts";
import { equip } from "../planning/equip.ts";
import type { Plan } from "../planning/plan.ts";
import { mendSnapshots } from "./mendSnapshots.ts";

const ACTIVITY = "checking the change with extra trials";

/** The version that a run tested, as an agent may see it; nothing if it is no longer to be had. */
export async function runnableVersion(plan: Plan, run: EvalRunRecord): Promise<Skill | undefined> {
  await mendSnapshots(plan, [run]);
  const skill =
    [plan.skill, plan.against?.skill].find((skill) =>
      skill && skill.versionHash === run.versionHash
    ) ??
      await skillOfRun(run, plan.session.project, plan.member.dir, plan.suitePath);
  // A snapshot of 0.1.0 may hold a trigger file.
  return skill && { ...skill, files: skill.files.filter((file) => !isTriggerFile(file)) };
}

/** The gate's way to run extra trials. */
export function trialSourceFor(plan: Plan, runner: Runner): TrialSource {
  const tasks = new Map(plan.tasks.map((task) => [task.fingerprint, task]));
  const on =
    (skill: Skill | undefined, label: string, agent = plan.agent): RunTrial => (fingerprint) =>
      runner.trial(tasks.get(fingerprint)!, skill, { label, activity: ACTIVITY }, agent);
  return {
    concurrency: plan.session.settings.concurrency,
    current: on(plan.skill, "extra trial, this version"),
    async on(reference): Promise<RunTrial | NoEvidence | "same-version"> {
      if (!plan.agent!.abilities.otherVersions) return "command-ignores-skill";
      if (reference.skillHash === NO_SKILL) return on(undefined, "extra trial, no skill");
      const old = await runnableVersion(plan, reference);
      if (!old) return "old-version-missing";
      if ((await skillOf(old.files, old.linked)).versionHash === plan.skill.versionHash) {
        return "same-version";
      }
      // If the edit took out the last mention of a file, this run has no tools. The old version
      // would fail without the ones that it passed with, and so clear the edit of blame.
      return on(old, "extra trial, old version", await equip(plan.agent!, [], [old]));
    },
  };
}
