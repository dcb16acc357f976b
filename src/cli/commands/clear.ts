import { RunHistory } from "../../evals/runHistory.ts";
import { checkOwner, memberName } from "../../store/histories.ts";
import { inert } from "../../reports/text/inert.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { Journals } from "../../store/journal.ts";
import { Lineage } from "../../store/lineage.ts";
import { Snapshots } from "../../store/snapshots.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { isFile } from "../../support/files.ts";
import { counted } from "../../support/text.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack clear`. The baseline stays. */
export default function clear({ project, operands, flags }: Invocation): number {
  const member = memberName(project, operands[0]);
  const lineage = new Lineage(project.historyDir);
  const exists = isFile(RunHistory.historyPath(member, project.historyDir));
  const { runs: recorded, members } = lineage.joined(member);
  checkOwner(project, operands[0], recorded);
  const runs = recorded.length;
  const what = `the history of ${member} (${counted(runs, "run")})`;

  if (exists && !flags.yes && (flags.json || !Deno.stdin.isTerminal())) {
    throw new InputError(`Cannot ask here whether to delete ${what}. Give --yes to go ahead.`);
  }
  const cleared = exists && (flags.yes || confirm(inert(`Delete ${what}?`)));
  let snapshots = 0;
  // Answers and snapshots can outlast a history, or come from runs that were not recorded.
  if (cleared || flags.yes) {
    // An old name's file stays if another skill has runs in it, or continues it too.
    const heirs = lineage.heirs();
    const isOnlyOurs = (name: string): boolean =>
      name === member || (heirs.get(name)?.every((heir) => members.includes(heir)) ?? false);
    for (const name of members.filter(isOnlyOurs)) {
      new RunHistory(name, project.historyDir).clear();
      new Journals(project.runsDir, name).remove();
    }
    snapshots = new Snapshots(project).prune(lineage.hashes());
  }
  if (flags.json) printJson({ member, cleared, runs });
  else {
    stdout.print([
      cleared ? `Deleted ${what}.` : exists ? "Nothing was deleted." : `${member} has no history.`,
      ...snapshots > 0 ? [`Deleted ${counted(snapshots, "snapshot")} that no history needs.`] : [],
    ]);
  }
  return EXIT.pass;
}
