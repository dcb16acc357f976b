import { ensureDirSync } from "@std/fs/ensure-dir";
import { InputError } from "../support/errors.ts";
import { encode, removeFile, writeAll } from "../support/files.ts";
import { inMib, LIMITS } from "../support/limits.ts";
import { endsTorn, ensureUtf8, forEachLine } from "../support/lines.ts";
import { dirname, join } from "../support/paths.ts";
import { quoted } from "../support/text.ts";
import type { EvalRunRecord } from "./record.ts";
import { NOT_A_MEMBER, recordReader, SORTABLE_TIME } from "./recordReader.ts";

/** Everything in a history file, oldest first. */
export interface HistoryContents {
  runs: EvalRunRecord[];
  acceptances: EvalRunRecord[];
  /** The numbers of the lines that could not be read. */
  skipped: number[];
}

const defaultRoot = (): string => join(Deno.cwd(), ".agenthood", "evals", "history");

/**
 * The append-only record of one member's runs, a JSON line for each.
 *
 * ```ts
 * import { RunHistory } from "./runHistory.ts";
 *
 * const history = new RunHistory("commit-message");
 * console.log(history.loadForSuite("evals").map((run) => run.passRate));
 * ```
 */
export class RunHistory {
  readonly path: string;

  constructor(member: string, rootDir: string = defaultRoot()) {
    this.path = RunHistory.historyPath(member, rootDir);
  }

  /** The member's file. Throws for a name that would lead out of the folder. */
  static historyPath(member: string, rootDir: string = defaultRoot()): string {
    if (NOT_A_MEMBER.test(member)) {
      throw new InputError(
        `${quoted(member)} cannot name a history. Use a name with no slash in it.`,
      );
    }
    return join(rootDir, `${member}.jsonl`);
  }

  /** Adds a line, which is whole and on disk when this returns. */
  append(record: EvalRunRecord): void {
    this.appendAt(record);
  }

  /**
   * Appends only if the file is still `size` bytes long. Gives false if another writer came first.
   */
  appendAt(record: EvalRunRecord, size?: number): boolean {
    const line = `${JSON.stringify(record)}\n`;
    if (encode(line).length > LIMITS.historyLineBytes) {
      throw new RangeError(
        `The run is over the limit of ${inMib(LIMITS.historyLineBytes)} for a history line`,
      );
    }
    // `load` would skip an invalid line, and the run would be lost with no error.
    if (!recordReader()(line)) {
      throw new TypeError("Cannot append the record: it is not a valid EvalRunRecord");
    }
    ensureDirSync(dirname(this.path));
    ensureUtf8(this.path);
    // Windows cannot lock a handle that is open for appending alone.
    const file = Deno.openSync(this.path, { append: true, create: true, read: true });
    try {
      file.lockSync(true);
      if (size !== undefined && file.statSync().size !== size) return false;
      writeAll(file, endsTorn(file) ? `\n${line}` : line);
      file.syncSync();
      return true;
    } finally {
      file.close();
    }
  }

  /** Every run, oldest first. Malformed lines are skipped. */
  load(): EvalRunRecord[] {
    return this.read().runs;
  }

  loadForSuite(suiteName: string): EvalRunRecord[] {
    return this.load().filter((run) => run.suiteName === suiteName);
  }

  /** The runs, and also the acceptances and the malformed lines that `load` leaves out. */
  read(): HistoryContents {
    const read = recordReader();
    const runs: EvalRunRecord[] = [];
    const acceptances: EvalRunRecord[] = [];
    const skipped: number[] = [];
    let number = 0;
    forEachLine(this.path, LIMITS.historyLineBytes, (line) => {
      number++;
      // Trimming also drops a CR, and a BOM that is left in the middle when two files are joined.
      const text = line?.trim();
      if (text === "") return;
      const record = text === undefined ? undefined : read(text);
      if (!record) skipped.push(number);
      else (record.accepts === undefined ? runs : acceptances).push(record);
    });
    return { runs: inOrder(runs), acceptances: inOrder(acceptances), skipped };
  }

  /** Removes the history file, if there is one. */
  clear(): void {
    removeFile(this.path);
  }
}

/**
 * Sorts lines by time and drops repeated runs. A merge of branches can disorder and repeat lines.
 */
export function inOrder(records: EvalRunRecord[]): EvalRunRecord[] {
  const isAscending = records.every(({ timestamp }, i) =>
    SORTABLE_TIME.test(timestamp) &&
    (i === 0 || timestamp > records[i - 1].timestamp)
  );
  if (isAscending) return records;

  const times = records.map(({ timestamp }) => Date.parse(timestamp));
  const order = times.map((_, i) => i).sort((a, b) => times[a] - times[b]);
  let ids = new Set<string>();
  return order.filter((index, i) => {
    if (ids.size > 0 && times[index] !== times[order[i - 1]]) ids = new Set();
    const { runId } = records[index];
    return runId === undefined || (!ids.has(runId) && ids.add(runId));
  }).map((index) => records[index]);
}
