import { type Status, statusOf } from "../../verdict/status.ts";
import { memberName, membersWithHistory, readTimelines } from "../../store/histories.ts";
import { convergenceOf, settingsFor } from "../options.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { statusLines } from "../../reports/statusTable.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack status`. It only reports, so a regression does not change its exit code. */
export default async function status(
  { project, operands: [target], flags }: Invocation,
): Promise<number> {
  if (flags.suite && !target) {
    throw new InputError(
      "--suite narrows one skill's status. Write: skilltrack status <member> --suite FILE",
    );
  }
  const settings = settingsFor(project, flags);
  const statuses: Status[] = [];
  for (const member of target ? [memberName(project, target)] : membersWithHistory(project)) {
    for (const timeline of await readTimelines(project, member, flags.suite)) {
      statuses.push(
        statusOf(member, timeline, convergenceOf(settings), settings.regressionThreshold),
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
