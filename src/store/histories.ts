import type { EvalRunRecord } from "../evals/record.ts";
import { RunHistory } from "../evals/runHistory.ts";
import { findSkill, lookUpSkill } from "../skills/find.ts";
import { holdsSkill, readSkillText } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import { displayPath, resolve } from "../support/paths.ts";
import { counted, listed } from "../support/text.ts";
import { type JoinedHistory, Lineage } from "./lineage.ts";
import type { Project } from "./project.ts";

const CLOCK_SLACK_MS = 600_000;

/** The name that a history is kept under. Its skill need not exist any more. */
export function memberName(project: Project, target: string): string {
  const found = lookUpSkill(project.root, target);
  return found?.name ??
    (/[\\/]|^\.+$/.test(target) ? findSkill(project.root, target).name : target);
}

/** The folder of the skill that was last recorded, if that is still there. */
export function recordedDir(root: string, runs: EvalRunRecord[]): string | undefined {
  const path = runs.findLast((run) => run.skillPath !== undefined)?.skillPath;
  if (path === undefined || !holdsSkill(resolve(root, path))) return undefined;
  return Deno.realPathSync(resolve(root, path));
}

/** Refuses to change a history through the path of another skill of the same name. */
export function checkOwner({ root }: Project, target: string, runs: EvalRunRecord[]): void {
  const [member, owner] = [lookUpSkill(root, target), recordedDir(root, runs)];
  if (!member || !owner || member.name === target) return;
  if (readSkillText(member.dir) === readSkillText(owner)) return;
  throw new InputError(
    `The history of ${member.name} belongs to ${displayPath(owner)}, not to ${
      displayPath(member.dir)
    }. ` +
      "Name that skill, or rename one of them.",
  );
}

/** The members that have a history, less the names that they had before. */
export function membersWithHistory({ historyDir }: Project): string[] {
  const lineage = new Lineage(historyDir);
  const members = lineage.members();
  // To look for heirs reads every file, and a name that is alone has none.
  const heirs = members.length > 1 ? lineage.heirs() : undefined;
  return members.filter((member) => !heirs?.has(member));
}

/** Reads a member's history with all that it continues, and warns of the lines that it skipped. */
export function readHistory(
  project: Project,
  member: string,
  warn: (message: string) => void,
): JoinedHistory {
  const lineage = new Lineage(project.historyDir);
  const history = lineage.joined(member);
  warnOfFaults(project, lineage, history, warn);
  return history;
}

/** Refuses a history of which nothing can be read: the next run would pass as a first one. */
export function requireReadable(project: Project, lineage: Lineage, history: JoinedHistory): void {
  for (const member of history.members) {
    const { runs, acceptances, skipped } = lineage.file(member);
    if (skipped.length === 0 || runs.length + acceptances.length > 0) continue;
    throw new InputError(
      `${pathOf(project, member)}: no line can be read, so there is nothing to compare with. ` +
        "A run is one line of UTF-8 JSON. Restore or mend the file, or start again with: " +
        `skilltrack clear ${member}`,
    );
  }
}

function pathOf({ historyDir }: Project, member: string): string {
  return displayPath(RunHistory.historyPath(member, historyDir));
}

export function warnOfFaults(
  project: Project,
  lineage: Lineage,
  { members, runs }: JoinedHistory,
  warn: (message: string) => void,
): void {
  for (const member of members) {
    const { skipped } = lineage.file(member);
    if (skipped.length === 0) continue;
    warn(
      `${pathOf(project, member)}: skipped ${counted(skipped.length, "malformed line")}: ` +
        `${listed(skipped)}. ` +
        "A run is one line of UTF-8 JSON; mend or delete these.",
    );
  }
  const last = runs.at(-1)?.timestamp;
  if (last && Date.parse(last) > Date.now() + CLOCK_SLACK_MS) {
    warn(
      `${pathOf(project, members[0])} has a run dated ${last}. ` +
        "Until then, new runs get that date too, to stay in order.",
    );
  }
}
