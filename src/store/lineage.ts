import { inOrder } from "../evals/inOrder.ts";
import type { EvalRunRecord, HistoryName } from "../evals/record.ts";
import { recordReader } from "../evals/recordReader.ts";
import { type HistoryContents, RunHistory } from "../evals/runHistory.ts";
import { entriesOf, statOf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { forEachLine } from "../support/lines.ts";
import { join } from "../support/paths.ts";

// A rename rewrites no line. The first run under the new name says what it continues, and
// takes over the lines up to its own time. Later ones are another skill's or suite's.

/** A suite's runs from `time` on carry on those kept under another name. */
export interface Link {
  from: HistoryName;
  suiteName: string;
  time: number;
}

/** A member's history with all that it continues. Lines keep their own `member`. */
export interface JoinedHistory extends HistoryContents {
  /** The member, and then the names that it had before. */
  members: string[];
  /** Oldest first. */
  links: Link[];
  /** The size of the member's own file when it was read, which shows whether it has grown since. */
  size: number;
}

const timeOf = ({ timestamp }: EvalRunRecord): number => Date.parse(timestamp);

function linksIn(runs: EvalRunRecord[]): Link[] {
  return runs.filter(({ continues }) => continues)
    .map((run) => ({ from: run.continues!, suiteName: run.suiteName, time: timeOf(run) }));
}

/** The history files of a project, each read at most once, and how they continue each other. */
export class Lineage {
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

  /** `next` is a run that is not recorded yet. */
  joined(member: string, next?: Pick<EvalRunRecord, "suiteName" | "continues">): JoinedHistory {
    const found = new Map<EvalRunRecord, Link>();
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

  /** For each name whose every run another has taken over, the names that did. */
  heirs(): Map<string, string[]> {
    const heirs = new Map<string, string[]>();
    for (const member of this.members()) {
      for (const { from, time } of this.#linksOf(member)) {
        if (from.member === member) continue;
        const last = this.file(from.member).runs.at(-1);
        // Where a wrong clock gave both one date, neither name may hide the other.
        if (last && (timeOf(last) > time || (timeOf(last) === time && last.continues))) continue;
        heirs.set(from.member, [...heirs.get(from.member) ?? [], member]);
      }
    }
    return heirs;
  }

  /** For each name that began by continuing another, that other. It reads first lines only. */
  origins(): Map<string, string> {
    return new Map(
      this.members().flatMap((member) =>
        this.#linksOf(member, 1).map(({ from }) => [member, from.member] as const)
      ),
    );
  }

  /** Every hash in any history. A malformed line counts, since it may yet be mended. */
  hashes(): Set<string> {
    const hashes = new Set<string>();
    for (const member of this.members()) {
      forEachLine(join(this.#dir, `${member}.jsonl`), LIMITS.historyLineBytes, (line) => {
        for (const hash of line?.match(/\b[0-9a-f]{16}\b/g) ?? []) hashes.add(hash);
      });
    }
    return hashes;
  }

  /** Parses only the lines that can hold a link. */
  #linksOf(member: string, most = Infinity): Link[] {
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
  links: Link[],
): string {
  return links.reduce(
    (name, link) =>
      name === link.from.suiteName && Date.parse(timestamp) <= link.time ? link.suiteName : name,
    suiteName,
  );
}
