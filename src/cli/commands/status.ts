import { convergenceFor, withDefaults } from "../../engine/options.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { statusLines } from "../../reports/history/statusTable.ts";
import { memberName, membersWithHistory } from "../../store/histories.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { type Status, statusesOf } from "../../verdict/status.ts";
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
  const statuses: Status[] = [];
  for (const member of target ? [memberName(project, target)] : membersWithHistory(project)) {
    for (const timeline of await readTimelines(project, member, await suiteNamed(invocation))) {
      statuses.push(
        ...statusesOf(member, timeline, convergence, settings.regressionThreshold),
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
