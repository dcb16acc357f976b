import type { EvalRunRecord } from "../../evals/record.ts";
import { NO_SKILL } from "../../evals/trial.ts";
import type { Runner } from "../../runner/runner.ts";
import { type Skill, skillOf } from "../../skills/skill.ts";
import { isTriggerFile } from "../../skills/triggerFiles.ts";
import { skillOfRun } from "../../store/versions.ts";
import { seeded } from "../../support/random.ts";
import type { RunTrial, TrialSource } from "../../verdict/gate/extraTrials.ts";
import type { Membership } from "../../verdict/gate/stake.ts";
import { equip } from "../planning/equip.ts";
import type { OtherSide, Plan } from "../planning/plan.ts";
import { mendSnapshots } from "./mendSnapshots.ts";
import { errorOn } from "./otherSide.ts";
import type { PreparedRun } from "./prepare.ts";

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
export function trialSourceFor(
  { plan, header }: PreparedRun,
  runner: Runner,
  { rivals, members }: Membership,
): TrialSource {
  const tasks = new Map(plan.tasks.map((task) => [task.fingerprint, task]));
  const on = (side: Omit<OtherSide, "name">, which: string): RunTrial => (fingerprint) => {
    const purpose = { label: `extra trial, ${which}`, activity: ACTIVITY };
    return runner.trial(tasks.get(fingerprint)!, side.skill, purpose, side);
  };
  return {
    concurrency: plan.session.settings.concurrency,
    random: seeded(header.gate!.seed),
    attempt: header.gate!.attempt,
    // The runs that finished in an earlier attempt have had their share, and ask for none now.
    rivals: () => rivals().then((count) => header.gate!.attempt > 1 ? members() : count),
    current: on({ skill: plan.skill }, "this version"),
    async on(run) {
      const { against, isPullRequest } = plan;
      if (against?.error) return () => Promise.resolve(errorOn(against));
      if (isPullRequest) return on(against!, "old version");
      if (!plan.agent!.abilities.otherVersions) return "command-ignores-skill";
      if (run.skillHash === NO_SKILL) return on({}, "no skill");
      const old = await runnableVersion(plan, run);
      if (!old) return "old-version-missing";
      if ((await skillOf(old.files, old.linked)).versionHash === plan.skill.versionHash) {
        return "same-version";
      }
      // If the edit took out the last mention of a file, this run has no tools. The old version
      // would fail without the ones that it passed with, and so clear the edit of blame.
      return on({ skill: old, agent: await equip(plan.agent!, [], [old]) }, "old version");
    },
  };
}
