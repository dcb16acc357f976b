import * as v from "valibot";

// Transcripts are stored in journals, so their types come from schemas.

export const UsageSchema = v.object({
  /** All of the input, cached or not. */
  inputTokens: v.number(),
  /** The part of the input that was read from a cache. */
  cachedTokens: v.number(),
  /** The part of one call's input that was written to a cache, which costs more. */
  cacheWriteTokens: v.optional(v.number()),
  /** With the tokens spent on thinking. */
  outputTokens: v.number(),
  /** Only where the agent reports it. */
  costUsd: v.optional(v.number()),
});

const MessageSchema = v.object({
  type: v.literal("message"),
  text: v.string(),
  /** Set on a follow-up prompt. Any other message is the agent's. */
  isPrompt: v.optional(v.boolean()),
});

const ToolCallSchema = v.object({
  type: v.literal("tool"),
  /** The agent's own name for the tool. */
  tool: v.string(),
  /** What the tool does, in the same word for every agent. */
  kind: v.optional(v.picklist(["read", "write", "shell", "skill"])),
  /** The path, command or skill that it was given. */
  target: v.optional(v.string()),
  /** As JSON. */
  input: v.string(),
  output: v.optional(v.string()),
  status: v.picklist(["ok", "error", "denied"]),
});

const FileChangeSchema = v.object({
  path: v.string(),
  change: v.picklist(["made", "changed", "deleted"]),
  /** The start of its text, or all of it. */
  text: v.optional(v.string()),
  /** What is left out of `text`, and why. */
  note: v.optional(v.string()),
});

/** Where skills were offered: the name of the one under test, and those loaded, in order. */
export const OfferSchema = v.object({ own: v.string(), loaded: v.array(v.string()) });

export const TranscriptSchema = v.object({
  /** What the agent said and did, in order. */
  steps: v.array(v.variant("type", [MessageSchema, ToolCallSchema])),
  /** False if the agent may have called tools that are not among the steps. */
  reportsTools: v.boolean(),
  offer: v.optional(OfferSchema),
  stderr: v.optional(v.string()),
  files: v.array(FileChangeSchema),
});

export type Usage = v.InferOutput<typeof UsageSchema>;
export type ToolCall = v.InferOutput<typeof ToolCallSchema>;
export type FileChange = v.InferOutput<typeof FileChangeSchema>;
/** What happened in a trial, redacted and bounded. */
export type Transcript = v.InferOutput<typeof TranscriptSchema>;

export const NO_USAGE: Readonly<Usage> = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };

export function addUsage(a: Usage, b: Partial<Usage>): Usage {
  return {
    inputTokens: a.inputTokens + (b.inputTokens ?? 0),
    cachedTokens: a.cachedTokens + (b.cachedTokens ?? 0),
    outputTokens: a.outputTokens + (b.outputTokens ?? 0),
    costUsd: b.costUsd === undefined ? a.costUsd : (a.costUsd ?? 0) + b.costUsd,
  };
}

export function toolCallsIn({ steps }: Pick<Transcript, "steps">): ToolCall[] {
  return steps.filter((step) => step.type === "tool");
}

/** A call in a few words, such as `Bash: npm test`. */
export function describeCall({ tool, target, input }: ToolCall): string {
  return `${tool}: ${target ?? input}`;
}
