import { callsNamedBy, type Test } from "../evals/task.ts";
import { toolCallsIn, type Transcript } from "../evals/transcript.ts";
import { REDACTED } from "../support/secrets.ts";
import { keptParts } from "../support/text.ts";
import { earlierReplies } from "./conversation.ts";
import { isTool } from "./toolChecks.ts";

/** Whether a test needs more of a trial than its last answer. */
export function needsTranscript(test: Test): boolean {
  return test.kind === "match"
    ? test.source !== "answer"
    : !["exact", "json", "answer"].includes(test.kind);
}

/**
 * Why a test could come out otherwise on what was stored than on the trial itself.
 * Where a transcript's steps were cut, the test finds that out by itself.
 */
export function gapInTranscript(
  test: Test,
  answer: string,
  transcript: Transcript,
): string | undefined {
  if (test.kind === "command") return "a command needs the workspace, which was not kept";
  const source = test.kind === "match" ? test.source : undefined;
  const readsAnswer = !needsTranscript(test) || source === "trace";
  if ((readsAnswer || test.kind === "prose") && keptParts(answer).length > 1) {
    return "the answer was too long to keep whole";
  }
  // A judge is never shown a secret, so it loses nothing.
  if (readsAnswer && answer.includes(REDACTED)) return "a secret in the answer was redacted";
  const texts = [
    ...test.kind === "answer" ? earlierReplies(transcript) : [],
    ...source === "trace" ? [JSON.stringify(transcript.steps)] : [],
    ...source === "files" ? transcript.files.map(({ path }) => path) : [],
    ...callsNamedBy(test).filter(({ input }) => input).flatMap(({ tool }) =>
      toolCallsIn(transcript).filter((call) => isTool(tool, call)).map(({ input }) => input)
    ),
  ];
  if (texts.some((text) => text.includes(REDACTED))) {
    return "a secret in the transcript was redacted";
  }
}
