import { CallError } from "../agents/errors.ts";
import { loadedBy } from "../agents/offer.ts";
import { kindOfTool } from "../agents/toolKinds.ts";
import type { CallPattern, Test } from "../evals/task.ts";
import { describeCall, type ToolCall, toolCallsIn, type Transcript } from "../evals/transcript.ts";
import { counted, excerpt, listed } from "../support/text.ts";
import type { CheckResult } from "./checkResult.ts";
import { isFoundInKept } from "./search.ts";

// These read nothing but a transcript, so a stored one can be graded again.

/** Claude tells these apart, so a check that names one of them does not mean another. */
const CLAUDE_WRITERS = ["Write", "Edit", "MultiEdit", "NotebookEdit"];

/** A call that a pattern names. One whose input was cut may or may not be meant. */
interface Match {
  index: number;
  call: ToolCall;
  isSure: boolean;
}

export function requireToolCalls({ reportsTools }: Transcript): void {
  if (reportsTools) return;
  throw new CallError(
    "a check looks at tool calls, and the agent reported none. A command reports them in " +
      "$SKILLTRACK_TRANSCRIPT (an empty file if it made none), and a function as toolCalls.",
  );
}

export async function testCalls(
  test: Extract<Test, { kind: "tool" | "order" | "skill" }>,
  negated: boolean,
  transcript: Transcript,
): Promise<CheckResult> {
  requireToolCalls(transcript);
  // To try a forbidden call counts against the agent, but a denied call meets no requirement.
  const done = (matches: Match[]): Match[] =>
    negated ? matches : matches.filter(({ call }) => call.status !== "denied");
  const sure = (matches: Match[]): Match[] => matches.filter(({ isSure }) => isSure);
  const made = toolCallsIn(transcript).map((call) => excerpt(describeCall(call), 60));
  const calls = `Calls: ${listed(made, 6) || "none"}.`;

  switch (test.kind) {
    case "skill": {
      const { own, loaded } = offerIn(transcript);
      return {
        holds: loaded.includes(test.name ?? own),
        reason: `Loaded: ${listed(loaded) || "no skill"}.`,
      };
    }
    case "tool": {
      const { min, max = Infinity } = test;
      const all = await matchesOf(test.call, transcript);
      return {
        holds: decided(
          done(sure(all)).length >= min && all.length <= max,
          done(all).length >= min && sure(all).length <= max,
        ),
        reason: `${counted(sure(all).length, "call")} matched. ${calls}`,
      };
    }
    case "order": {
      const before = done(await matchesOf(test.before, transcript));
      const after = await matchesOf(test.after, transcript);
      const first = ([match]: Match[]): number => match?.index ?? Infinity;
      return {
        holds: decided(
          done(sure(after)).length > 0 && first(sure(before)) < first(after),
          done(after).length > 0 && first(before) < first(sure(after)),
        ),
        reason: calls,
      };
    }
  }
}

/** The result, if it is the same whatever was cut from the transcript. */
export function decided(surely: boolean, possibly: boolean): boolean {
  if (surely === possibly) return surely;
  throw new CallError(
    "a check depends on text that was too long to keep in the transcript. " +
      "Check the answer or the file that was written instead.",
  );
}

function offerIn({ offer }: Transcript): NonNullable<Transcript["offer"]> {
  if (offer) return offer;
  throw new CallError("a check asks which skill was loaded, and none was offered in this trial.");
}

/** Whether a check that names a tool means this call's. */
export function isTool(name: string, { tool, kind }: ToolCall): boolean {
  if (CLAUDE_WRITERS.includes(name) && CLAUDE_WRITERS.includes(tool)) return name === tool;
  const wanted = kindOfTool(name);
  return wanted ? wanted === kind : name.toLowerCase() === tool.toLowerCase();
}

async function matchesOf({ tool, input }: CallPattern, transcript: Transcript): Promise<Match[]> {
  // Some agents have no skill tool, and load a skill by reading it.
  const skills = (kindOfTool(tool) === "skill" ? offerIn(transcript).loaded : [])
    .map((name) => ({ name, description: "", folder: name }));
  const seen = new Set<string>();
  const matches: Match[] = [];
  for (const [index, call] of toolCallsIn(transcript).entries()) {
    const loads = loadedBy(call, { own: "", skills, untilLoaded: false })
      .filter((name) => !seen.has(name));
    for (const name of loads) seen.add(name);
    const inputs = loads.map((skill) => JSON.stringify({ skill }));
    if (isTool(tool, call)) inputs.splice(0, inputs.length, call.input, asClaudeInput(call));
    const found = await Promise.all(inputs.map((text) => !input || isFoundInKept(input, text)));
    if (found.some((isFound) => isFound !== false)) {
      matches.push({ index, call, isSure: found.includes(true) });
    }
  }
  return matches;
}

/** The input under Claude's keys, so that one expression serves every agent. */
function asClaudeInput({ kind, input }: ToolCall): string {
  if (kind === "skill") return input.replace(/(?<=[{,])"name":/, '"skill":');
  return kind ? input.replace(/(?<=[{,])"(path|filePath)":/, '"file_path":') : input;
}
