import { convergenceFor, withDefaults } from "../../engine/options.ts";
import type { Hashes } from "../../evals/record.ts";
import { printJson, stderr, stdout } from "../../reports/screen.ts";
import { statusLines } from "../../reports/history/statusTable.ts";
import { allSkills, lookUpSkill, type SkillLocation } from "../../skills/find.ts";
import { memberName, membersWithHistory, recordedDir } from "../../store/histories.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { type Status, statusesOf } from "../../verdict/status.ts";
import type { Timeline } from "../../verdict/timeline.ts";
import { onDisk } from "../onDisk.ts";
import { optionsOf } from "../options.ts";
import { readTimelines, suiteNamed } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack status`. It only reports, so a regression does not change its exit code. */
export default async function status(
  invocation: Invocation,
): Promise<number> {
  const { project, config, operands: [target], flags } = invocation;
  if ((flags.suite || flags.triggers) && !target) {
    const [flag, value] = flags.suite ? ["--suite", " FILE"] : ["--triggers", ""];
    throw new InputError(
      `${flag} narrows one skill's status. Write: skilltrack status <member> ${flag}${value}`,
    );
  }
  const settings = withDefaults(optionsOf(config, flags));
  const convergence = convergenceFor(settings);
  const { root } = project;
  let skills: SkillLocation[] | undefined;
  async function versionOf(member: string, timeline: Timeline): Promise<Hashes | undefined> {
    try {
      // The project is searched at most once, and only if a skill has left its recorded place.
      const dir = (target && lookUpSkill(root, target)?.dir) || recordedDir(root, timeline.runs) ||
        (skills ??= allSkills(root)).find(({ name }) => name === member)?.dir;
      return (await onDisk(invocation, member, dir, timeline)).version;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      stderr.say(
        "warning",
        `${member} cannot be read, so no run counts as its own. ${error.message}`,
      );
      return {};
    }
  }

  const statuses: Status[] = [];
  for (const member of target ? [memberName(project, target)] : membersWithHistory(project)) {
    for (const timeline of await readTimelines(project, member, await suiteNamed(invocation))) {
      const version = await versionOf(member, timeline);
      statuses.push(
        ...statusesOf(member, timeline, convergence, settings.regressionThreshold, version),
      );
    }
  }
  if (flags.json) printJson({ statuses });
  else if (statuses.length > 0) {
    stdout.print(statusLines(statuses, stdout.columns));
  } else {
    stdout.print([
      `No runs are recorded${target ? ` for ${target}` : ""}. Start with: skilltrack eval <member>`,
    ]);
  }
  return EXIT.pass;
}
