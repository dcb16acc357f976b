const MIB = 1024 * 1024;

/** Bounds on outside input, set well above real use. */
export const LIMITS = {
  suiteBytes: 32 * MIB,
  resultsBytes: 256 * MIB,
  nesting: 64,
  /** Also the bound on the attachments of one task. */
  skillBytes: 32 * MIB,
  skillFiles: 5_000,
  replyBytes: 8 * MIB,
  historyLineBytes: 32 * MIB,
  patternMs: 1_000,
  /** What a journal keeps of one answer. All of it is graded. */
  answerChars: 1_000_000,
  toolCalls: 5_000,
  /** What the judge is shown of the agent's files and of the attachments. */
  judgedFileChars: 20_000,
  judgedFilesChars: 100_000,
  judgedOutputChars: 20_000,
} as const;

/** A limit in bytes, as it is named in a refusal. */
export function inMib(bytes: number): string {
  return `${bytes / MIB} MiB`;
}
