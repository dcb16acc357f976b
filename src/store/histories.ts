// Reads the histories of a project, and joins those that a rename has split.
import type { EvalRunRecord, HistoryName } from "../evals/record.ts";
import { recordReader } from "../evals/recordReader.ts";
import { type HistoryContents, inOrder, RunHistory } from "../evals/runHistory.ts";
import { findSkill, lookUpSkill } from "../skills/find.ts";
import { holdsSkill, readSkillText } from "../skills/skill.ts";
import { InputError } from "../support/errors.ts";
import { entriesOf, statOf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { forEachLine } from "../support/lines.ts";
import { displayPath, join, resolve } from "../support/paths.ts";
import { counted, listed } from "../support/text.ts";
import type { Project } from "./project.ts";

// When a skill or suite is renamed, no line is rewritten. The first run under the new name records
// the old name in `continues`, and takes over the old lines up to its own time. Any later lines
// under the old name belong to another skill or suite. A "member" is a skill's name.

/** A rename: from `time` on, the runs of `suiteName` continue the history `from`. */
export interface RenameLink {
  from: HistoryName;
  suiteName: string;
  time: number;
}

/** A member's history with all that it continues. Lines keep their own `member`. */
export interface JoinedHistory extends HistoryContents {
  /** The member, and then the names that it had before. */
  members: string[];
  /** Oldest first. */
  links: RenameLink[];
  /** The size of the member's own file when it was read, which shows whether it has grown since. */
  size: number;
}

const timeOf = ({ timestamp }: EvalRunRecord): number => Date.parse(timestamp);

function linksIn(runs: EvalRunRecord[]): RenameLink[] {
  return runs.filter(({ continues }) => continues)
    .map((run) => ({ from: run.continues!, suiteName: run.suiteName, time: timeOf(run) }));
}

/** The history files of a project, each read at most once, and how they continue each other. */
export class HistoryFiles {
  readonly #dir: string;
  readonly #files = new Map<string, HistoryContents & { size: number }>();

  constructor(historyDir: string) {
    this.#dir = historyDir;
  }

  /** Every name that has a file. */
  members(): string[] {
    const files = statOf(this.#dir)?.isDirectory ? entriesOf(this.#dir) : [];
    return files.flatMap(({ name }) => /^(.+)\.jsonl$/.exec(name)?.[1] ?? []);
  }

  file(member: string): HistoryContents & { size: number } {
    if (!this.#files.has(member)) {
      const history = new RunHistory(member, this.#dir);
      this.#files.set(member, { size: statOf(history.path)?.size ?? 0, ...history.read() });
    }
    return this.#files.get(member)!;
  }

  /** A member's history, with those of its earlier names. `next` is a run not yet recorded. */
  joined(member: string, next?: Pick<EvalRunRecord, "suiteName" | "continues">): JoinedHistory {
    const found = new Map<EvalRunRecord, RenameLink>();
    const ends = new Map<string, number>();
    const reach = (name: string, end: number): void => {
      if (end <= (ends.get(name) ?? -Infinity)) return;
      ends.set(name, end);
      for (const run of this.file(name).runs) {
        if (!run.continues || timeOf(run) > end) continue;
        found.set(run, linksIn([run])[0]);
        reach(run.continues.member, timeOf(run));
      }
    };
    reach(member, Infinity);
    if (next?.continues) reach(next.continues.member, Infinity);
    const links = [...found.values()].sort((a, b) => a.time - b.time);
    if (next?.continues) {
      links.push({ from: next.continues, suiteName: next.suiteName, time: Infinity });
    }

    const own = { ...this.file(member), members: [...ends.keys()], links };
    if (links.length === 0) return own;
    const gather = (kind: "runs" | "acceptances"): EvalRunRecord[] =>
      inOrder(
        [...ends].reverse().flatMap(([name, end]) =>
          this.file(name)[kind].filter((line) => timeOf(line) <= end)
        ),
      ).map((line) => {
        const suiteName = suiteNameNow(line, links);
        return suiteName === line.suiteName ? line : { ...line, suiteName };
      });
    return { ...own, runs: gather("runs"), acceptances: gather("acceptances") };
  }

  /** Maps each old name to the names that took over its history, if it has had no run since. */
  successors(): Map<string, string[]> {
    const successors = new Map<string, string[]>();
    for (const member of this.members()) {
      for (const { from, time } of this.#linksOf(member)) {
        if (from.member === member) continue;
        const last = this.file(from.member).runs.at(-1);
        // A wrong clock can give two renames the same date. Neither name then replaces the other.
        if (last && (timeOf(last) > time || (timeOf(last) === time && last.continues))) continue;
        successors.set(from.member, [...successors.get(from.member) ?? [], member]);
      }
    }
    return successors;
  }

  /**
   * Maps each name whose first run continues another name to that name. It reads only first lines.
   */
  origins(): Map<string, string> {
    return new Map(
      this.members().flatMap((member) =>
        this.#linksOf(member, 1).map(({ from }) => [member, from.member] as const)
      ),
    );
  }

  /** Every hash in any history. A malformed line counts, since the user may still repair it. */
  hashes(): Set<string> {
    const hashes = new Set<string>();
    for (const member of this.members()) {
      forEachLine(join(this.#dir, `${member}.jsonl`), LIMITS.historyLineBytes, (line) => {
        for (const hash of line?.match(/\b[0-9a-f]{16}\b/g) ?? []) hashes.add(hash);
      });
    }
    return hashes;
  }

  /** Reads the renames in a skill's history. For speed, it parses only lines with "continues". */
  #linksOf(member: string, most = Infinity): RenameLink[] {
    const read = recordReader();
    const runs: EvalRunRecord[] = [];
    let count = 0;
    forEachLine(join(this.#dir, `${member}.jsonl`), LIMITS.historyLineBytes, (line) => {
      const run = count++ < most && line?.includes('"continues"') && read(line.trim());
      if (run) runs.push(run);
    }, () => count >= most);
    return linksIn(runs);
  }
}

/** What the suite of a line, or of a baseline, is called after the renames since. */
export function suiteNameNow(
  { suiteName, timestamp }: Pick<EvalRunRecord, "suiteName" | "timestamp">,
  links: RenameLink[],
): string {
  return links.reduce(
    (name, link) =>
      name === link.from.suiteName && Date.parse(timestamp) <= link.time ? link.suiteName : name,
    suiteName,
  );
}

const CLOCK_SLACK_MS = 600_000;

/** The name that a history is kept under. Its skill need not exist any more. */
export function skillNameOf(project: Project, target: string): string {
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

/** The members that have a history. The old names of renamed skills are left out. */
export function skillsWithHistory({ historyDir }: Project): string[] {
  const histories = new HistoryFiles(historyDir);
  const members = histories.members();
  // Looking for renames reads every file, so it is skipped when there is only one name.
  const successors = members.length > 1 ? histories.successors() : undefined;
  return members.filter((member) => !successors?.has(member));
}

/** Reads a member's history with all that it continues, and warns of the lines that it skipped. */
export function readHistory(
  project: Project,
  member: string,
  warn: (message: string) => void,
): JoinedHistory {
  const histories = new HistoryFiles(project.historyDir);
  const history = histories.joined(member);
  warnOfFaults(project, histories, history, warn);
  return history;
}

/** Refuses a history of which nothing can be read: the next run would pass as a first one. */
export function requireReadable(
  project: Project,
  histories: HistoryFiles,
  history: JoinedHistory,
): void {
  for (const member of history.members) {
    const { runs, acceptances, skipped } = histories.file(member);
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
  histories: HistoryFiles,
  { members, runs }: JoinedHistory,
  warn: (message: string) => void,
): void {
  for (const member of members) {
    const { skipped } = histories.file(member);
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
