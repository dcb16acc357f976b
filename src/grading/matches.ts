import type { Workspace } from "../agents/workspace.ts";
import { entryAt } from "../agents/workspaceFiles.ts";
import type { Source, Test } from "../evals/task.ts";
import type { Transcript } from "../evals/transcript.ts";
import { type Bytes, readBytes, withLf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { excerpt, keptParts } from "../support/text.ts";
import type { CheckResult } from "./checkResult.ts";
import { MORE_FILES } from "./exhibits.ts";
import { countIn } from "./search.ts";
import { decided, requireToolCalls } from "./toolChecks.ts";

interface Subject {
  text: string;
  /** Set if the transcript kept only part of it. */
  isCut?: boolean;
}

/** Counts an expression in the answer, the trace, the new files' names, or one file. */
export async function testMatch(
  { source, regex, count }: Extract<Test, { kind: "match" }>,
  answer: string,
  transcript: Transcript,
  workspace: Workspace | undefined,
): Promise<CheckResult> {
  const subject = subjectOf(source, answer, transcript, workspace);
  if (!subject) return { holds: undefined, reason: "the file is not in the workspace" };
  const found = await countIn(regex, subject.text);
  const holds = count === undefined
    ? decided(found > 0, found > 0 || Boolean(subject.isCut))
    : decided(found === count && !subject.isCut, subject.isCut ? found <= count : found === count);
  const wanted = count === undefined ? "" : `, and ${count} wanted`;
  return { holds, reason: `Matches of /${excerpt(regex.source, 80)}/: ${found}${wanted}.` };
}

/** A file as the agent left it. Nothing if it is missing or unreadable. */
export function fileIn(workspace: Workspace, path: string): Bytes | undefined {
  const entry = entryAt(workspace, path);
  if (!entry || entry.isDirectory || entry.isUnreadable) return undefined;
  return readBytes(entry.real, LIMITS.skillBytes);
}

function subjectOf(
  source: Source,
  answer: string,
  transcript: Transcript,
  workspace: Workspace | undefined,
): Subject | undefined {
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

/** JSON lines with the keys of Claude's content blocks, which authors write expressions for. */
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
