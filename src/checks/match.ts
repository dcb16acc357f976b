import type { Transcript } from "../evals/trial.ts";
import { withLf } from "../support/files.ts";
import type { Regex } from "../support/limits.ts";
import { excerpt, keptParts } from "../support/text.ts";
import { fileIn, MORE_FILES } from "./file.ts";
import { type CheckKind, requireCertain, type TrialEvidence } from "./kind.ts";
import { countIn, describeSearch, frozenSearch } from "./search.ts";
import { requireToolCalls } from "./toolCalls.ts";

/** A text of a trial: its answer, all its steps, the names of its new files, or one file. */
export type MatchSource = "answer" | "trace" | "files" | { path: string };

export interface MatchSpec {
  source: MatchSource;
  search: Regex;
  /** If set, the expression must be found exactly this many times. */
  count?: number;
}

/** Counts the matches of an expression in one text of a trial. */
export const matchCheck: CheckKind<MatchSpec> = {
  // Only case folders have this check. They write it as a `regex` grader.
  parse: {},
  label: ({ search }, negated) => describeSearch({ patterns: [{ regex: search }] }, negated),
  frozen: ({ source, search, count }) => ({
    source: typeof source === "string" ? source : { path: source.path },
    search: frozenSearch({ patterns: [{ regex: search }] }),
    count,
  }),
  needs: ({ source, search }) => ({
    answer: source === "answer" || source === "trace",
    steps: source === "trace",
    fileNames: source === "files",
    files: typeof source === "string" ? undefined : { paths: [source.path], content: "whole" },
    regexes: [search],
  }),
  async run({ source, search, count }, trial) {
    const subject = subjectOf(source, trial);
    if (!subject) return { holds: undefined, reason: "the file is not in the workspace" };
    const { text, isCut = false } = subject;
    const found = await countIn(search, text);
    const holds = count === undefined
      ? requireCertain(found > 0, found > 0 || isCut)
      : requireCertain(found === count && !isCut, isCut ? found <= count : found === count);
    const wanted = count === undefined ? "" : `, and ${count} wanted`;
    return { holds, reason: `Matches of /${excerpt(search.source, 80)}/: ${found}${wanted}.` };
  },
};

interface Subject {
  text: string;
  /** Set if the transcript kept only part of it. */
  isCut?: boolean;
}

function subjectOf(source: MatchSource, trial: TrialEvidence): Subject | undefined {
  const { answer, transcript, workspace } = trial;
  if (source === "answer") return { text: answer.trim() };
  if (source === "trace") return traceOf(answer, transcript);
  if (source === "files") {
    const paths = transcript.files.filter(({ change }) => change === "made").map(({ path }) =>
      path
    );
    return { text: paths.toSorted().join("\n"), isCut: paths.includes(MORE_FILES) };
  }
  const bytes = fileIn(workspace!, source.path);
  return bytes && { text: withLf(new TextDecoder().decode(bytes)) };
}

/**
 * The trial as JSON lines. The keys are those of Claude's content blocks, because authors of case
 * folders write their expressions for those.
 */
function traceOf(answer: string, transcript: Transcript): Subject {
  requireToolCalls(transcript);
  const { steps } = transcript;
  const said = (text: string): string => JSON.stringify({ type: "text", text });
  const lines = steps.flatMap((step) =>
    step.type === "message" ? [said(step.text)] : [
      `{"type":"tool_use","name":${JSON.stringify(step.tool)},"input":${step.input}}`,
      JSON.stringify({ type: "tool_result", content: step.output ?? "" }),
    ]
  );
  const last = steps.at(-1);
  if (last?.type !== "message" || last.text.trim() !== answer.trim()) lines.push(said(answer));
  const texts = steps.flatMap((step) =>
    step.type === "message" ? [step.text] : [step.input, step.output ?? ""]
  );
  return { text: lines.join("\n"), isCut: texts.some((text) => keptParts(text).length > 1) };
}
