import { RunHistory } from "../../evals/runHistory.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { inert } from "../../reports/text/inert.ts";
import { checkOwner, HistoryFiles, skillNameOf } from "../../store/histories.ts";
import { Journals } from "../../store/journal.ts";
import { Snapshots } from "../../store/snapshots.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { isFile } from "../../support/files.ts";
import { counted } from "../../support/text.ts";
import type { Invocation } from "../config.ts";

/** `skilltrack clear`. The baseline stays. */
export function clearCommand({ project, operands, flags }: Invocation): number {
  const member = skillNameOf(project, operands[0]);
  const histories = new HistoryFiles(project.historyDir);
  const exists = isFile(RunHistory.historyPath(member, project.historyDir));
  const { runs: recorded, members } = histories.joined(member);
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
    // The history under an earlier name is kept if another skill continues it too.
    const successors = histories.successors();
    const isOnlyOurs = (name: string): boolean =>
      name === member || (successors.get(name)?.every((heir) => members.includes(heir)) ?? false);
    for (const name of members.filter(isOnlyOurs)) {
      new RunHistory(name, project.historyDir).clear();
      new Journals(project.runsDir, name).remove();
    }
    snapshots = new Snapshots(project).prune(histories.hashes());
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
