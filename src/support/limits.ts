// Limits on the size of outside input, and on the time that a regular expression may take.

const MIB = 1024 * 1024;

/** Bounds on outside input, set well above real use. */
export const LIMITS = {
  suiteBytes: 32 * MIB,
  resultsBytes: 256 * MIB,
  nesting: 64,
  /** This also limits the attachments of one task. */
  skillBytes: 32 * MIB,
  skillFiles: 5_000,
  replyBytes: 8 * MIB,
  historyLineBytes: 32 * MIB,
  patternMs: 1_000,
  /** How much of one answer the journal stores. Grading still sees the whole answer. */
  answerChars: 1_000_000,
  toolCalls: 5_000,
  /** How much the judge is shown of the agent's files and output, and of the attachments. */
  judgedFileChars: 20_000,
  judgedFilesChars: 100_000,
  judgedOutputChars: 20_000,
} as const;

/** A limit in bytes, written for an error message. */
export function inMib(bytes: number): string {
  return `${bytes / MIB} MiB`;
}

export interface Regex {
  source: string;
  flags: string;
}

/** Whether an expression from a user matches. Nothing if it runs over the time limit. */
export async function testRegex(regex: Regex, text: string): Promise<boolean | undefined> {
  // A pattern with no repetition or group cannot backtrack for long, so it needs no time limit.
  if (!/[*+?{(]/.test(regex.source)) return new RegExp(regex.source, regex.flags).test(text);
  return await bounded<boolean>("regex.test(text)", regex, text);
}

/** How often an expression from a user matches. Nothing if it runs over the time limit. */
export function countRegex({ source, flags }: Regex, text: string): Promise<number | undefined> {
  return bounded("text.match(regex)?.length ?? 0", { source, flags: `${flags}g` }, text);
}

async function bounded<T>(code: string, regex: Regex, text: string): Promise<T | undefined> {
  // Only node:vm can interrupt a slow match. It takes 15 ms to load, so it is loaded on demand.
  const { runInThisContext } = await import("node:vm");
  const [source, flags, subject] = [regex.source, regex.flags, text].map((part) =>
    JSON.stringify(part)
  );
  try {
    return runInThisContext(
      `((regex, text) => ${code})(new RegExp(${source}, ${flags}), ${subject})`,
      {
        timeout: LIMITS.patternMs,
      },
    );
  } catch {
    return undefined;
  }
}
