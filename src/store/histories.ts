import type { EvalRunRecord } from "../evals/record.ts";
import { type HistoryContents, RunHistory } from "../evals/runHistory.ts";
import { findSkill, lookUpSkill } from "../skills/find.ts";
import { readSkillText, SKILL_FILE } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import { entriesOf, isFile, statOf } from "../support/files.ts";
import { displayPath, resolve } from "../support/paths.ts";
import { counted, listed } from "../support/text.ts";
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
  if (path === undefined || !isFile(resolve(root, path, SKILL_FILE))) return undefined;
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

export function membersWithHistory({ historyDir }: Project): string[] {
  const files = statOf(historyDir)?.isDirectory ? entriesOf(historyDir) : [];
  return files.flatMap(({ name }) => /^(.+)\.jsonl$/.exec(name)?.[1] ?? []);
}

/** Reads a member's history, and warns of the lines that it had to skip. */
export function readHistory(
  project: Project,
  member: string,
  warn: (message: string) => void,
): HistoryContents {
  const history = new RunHistory(member, project.historyDir);
  const contents = history.read();
  const { skipped } = contents;
  if (skipped.length > 0) {
    warn(
      `${displayPath(history.path)}: skipped ${counted(skipped.length, "malformed line")}: ` +
        `${listed(skipped)}. ` +
        "A run is one line of UTF-8 JSON; mend or delete these.",
    );
  }
  const last = contents.runs.at(-1)?.timestamp;
  if (last && Date.parse(last) > Date.now() + CLOCK_SLACK_MS) {
    warn(
      `${displayPath(history.path)} has a run dated ${last}. ` +
        "Until then, new runs get that date too, to stay in order.",
    );
  }
  return contents;
}
