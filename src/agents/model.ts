import type { Usage } from "../evals/transcript.ts";
import type { Secrets } from "../support/secrets.ts";

/** Every call goes through this: it is counted, timed out and can be stopped. */
export interface Meter {
  readonly signal: AbortSignal;
  /** Redact an error's text with these before it is shortened. */
  readonly secrets: Secrets;
  /** What `isFree`, such as a tool's command, is not counted. */
  call<T>(make: (signal: AbortSignal) => Promise<T>, isFree?: boolean): Promise<T>;
  /** Hears what a call used, even if its reply is of no use. With no `costUsd`, that is unknown. */
  spend(usage: Usage): void;
}

/** How an agent or a model is named. */
export interface Identity {
  /** Identifies it in the history, so it holds no key and no command text. */
  label: string;
  /** Names it and its host before the first call. */
  description: string;
  provider: string;
  model?: string;
}

export interface Prompt {
  taskId: string;
  system?: string;
  user: string;
  /** The form that the reply must take, for a server that can hold a model to one. */
  schema?: ReplySchema;
}

/** Two JSON Schemas of one reply. */
export interface ReplySchema {
  /** Uses only what every hosted provider accepts, and is always the same, so that it is cached. */
  portable: Record<string, unknown>;
  /** Leaves a small local model no way to go wrong. */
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
  /** Whatever the model wrote; text if that is not JSON. */
  input: unknown;
}

export interface ToolOutput {
  id: string;
  text: string;
  isError: boolean;
}

/** A reply that may ask for tools. With none, its text is an answer. */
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
