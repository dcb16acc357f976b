import type { Limit, Usage } from "../evals/trial.ts";
import type { Secrets } from "../support/secrets.ts";
import { tryJson } from "../support/values.ts";

/** Every call goes through this: it is counted, timed out and can be stopped. */
export interface Meter {
  readonly signal: AbortSignal;
  /** Redact an error's text with these before it is shortened. */
  readonly secrets: Secrets;
  /** Makes one call. With `isFree`, as for a tool's command, it is timed but not counted. */
  call<T>(make: (signal: AbortSignal) => Promise<T>, isFree?: boolean): Promise<T>;
  /** Records what a call used, even if its reply is useless. No `costUsd` means an unknown cost. */
  spend(usage: Usage): void;
}

/** How an agent or a model is named. */
export interface Identity {
  /** Identifies it in the history, so it holds no key and no command text. */
  label: string;
  /** Names the model and its host. It is shown to the user before the first call. */
  description: string;
  provider: string;
  model?: string;
}

export interface Prompt {
  taskId: string;
  system?: string;
  user: string;
  /** The form that the reply must have, for a server that can enforce one. */
  schema?: ReplySchema;
}

/** Two JSON Schemas of one reply. */
export interface ReplySchema {
  /** Uses only what every hosted provider accepts, and is always the same, so that it is cached. */
  portable: Record<string, unknown>;
  /** Describes the reply exactly, so that even a small local model cannot get its form wrong. */
  exact: Record<string, unknown>;
}

export interface Reply {
  text: string;
  usage: Usage;
}

/** Makes one call, with no tools and no skill. A judge is a model. */
export interface Model extends Identity {
  generate(prompt: Prompt, meter: Meter): Promise<Reply>;
}

/** A tool as a model is told of it. */
export interface ToolSpec {
  name: string;
  description: string;
  parameters: { type: "object"; properties: Record<string, unknown>; required: string[] };
}

/** A model's request to use a tool. */
export interface ToolUse {
  id: string;
  name: string;
  /** The arguments as the model wrote them. They stay a string if they are not valid JSON. */
  input: unknown;
}

export interface ToolOutput {
  id: string;
  text: string;
  isError: boolean;
}

/** A reply that may ask for tools. If it asks for none, its text is the answer. */
export interface ChatReply extends Reply {
  toolUses: ToolUse[];
}

/** Makes the next call of a conversation, with a further prompt or the outputs of tools. */
export type Chat = (next?: string | ToolOutput[]) => Promise<ChatReply>;

export interface Opening extends Pick<Prompt, "system" | "user"> {
  tools?: ToolSpec[];
  /** Whether a second call may follow. */
  mayContinue: boolean;
}

/** A model that can also hold a conversation, and ask for tools in it. */
export interface ChatModel extends Model {
  chat(opening: Opening, meter: Meter): Chat;
}

/** A call that gave no usable reply. Its trial is unjudged, never failed. */
export class CallError extends Error {
  override name = "CallError";
}

/** An error that every later call would meet too, so the run stops. */
export class FatalCallError extends CallError {
  override name = "FatalCallError";
}

/** A call that needed more than one of the user's limits allows. */
export class LimitError extends CallError {
  override name = "LimitError";
  readonly limit: Limit;

  constructor(limit: Limit, message: string) {
    super(message);
    this.limit = limit;
  }
}

export function cutOff(): CallError {
  return new LimitError(
    "maxTokens",
    "the reply was cut off at the token limit. Have the skill ask for less, or if a model over " +
      "HTTP needs the room, raise --max-tokens.",
  );
}

/**
 * Matches a `<think>` tag that is only mentioned: in code, in quotes or as a word of a sentence.
 */
const MENTION = /```[^]*?```|`[^`\n]*`|["']<\/?think>["']|(?<=\S) <\/?think>[ .,;:)]/;
const BLOCK = /<think>[^]*?(?:<\/think>\s*|(?<unclosed>$))/;
/** If the chat template opens the block, the reply holds only the closing tag. */
const END = /<\/think>\s*/;
const MARKS = new RegExp(
  `(?<mention>${MENTION.source})|${BLOCK.source}|(?<end>${END.source})`,
  "g",
);

/** A reply without the thinking that some servers leave in its text. */
export function withoutThinking(reply: string): string {
  // In a reply that is all JSON, a tag can only be inside a string.
  if (!reply.includes("think>") || tryJson(reply) !== undefined) return reply;
  let answer = "";
  let from = 0;
  for (const { 0: mark, index, groups } of reply.matchAll(MARKS)) {
    const { mention, unclosed, end } = groups!;
    if (mention !== undefined) continue;
    if (unclosed !== undefined) throw new CallError("the reply ended while the model was thinking");
    answer = end === undefined ? (answer + reply.slice(from, index)).trimStart() : "";
    from = index + mark.length;
    if (answer === "" && tryJson(reply.slice(from)) !== undefined) break;
  }
  return answer + reply.slice(from);
}
