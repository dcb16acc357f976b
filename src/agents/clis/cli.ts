import * as v from "valibot";
import type { ToolCall, Usage } from "../../evals/trial.ts";
import type { Exited } from "../../support/process.ts";
import { excerpt } from "../../support/text.ts";
import { CallError, FatalCallError } from "../model.ts";
import type { Offer } from "../offer.ts";

/**
 * All that skilltrack knows about one agent CLI. Every run loads every definition, so the file
 * that holds one imports only types, and leaves the rest to `load`.
 */
export interface CliDefinition {
  /** The names of its tools of each kind, in lower case. */
  tools: Record<ToolKind, string[]>;
  /** Matches the workspace paths that configure it. Such a file can make it run a command. */
  settingsFiles: RegExp;
  /** The names of the files that it adds to its prompt without being asked. */
  instructionFiles: string[];
  /** Whether its output says what a call cost. If not, `--max-cost` needs the model's price. */
  reportsCost: boolean;
  /** Where the price list has the model that `--model` names. */
  priceListing(model: string): { providerId?: string; model: string };
  /** Loads the code that starts the CLI and reads its output. */
  load(): Promise<CliAdapter>;
}

export type ToolKind = NonNullable<ToolCall["kind"]>;

/** What the shared driver, in `driver.ts`, needs in order to run one CLI. */
export interface CliAdapter {
  /** The folder of a workspace in which the CLI looks for skills. */
  skillHome: string;
  /** If the user passes one of these flags, their permissions replace ours. */
  permissionFlags: string[];
  launch(call: CliCall): Launch | Promise<Launch>;
  reader(emit: Emit, call: CliCall): Reader;
}

/** What the user chose for a CLI. */
export interface CliOptions {
  model?: string;
  extraArgs: string[];
  allowShell: boolean;
  isolate: boolean;
}

/** One conversation with a CLI. A judge is always isolated, and has no tools. */
export interface CliCall extends CliOptions {
  role: "agent" | "judge";
  /** The path of the CLI. */
  program: string;
  prompt: string;
  followUps: string[];
  offer?: Offer;
  workspace: string;
  /** The task's own variables. */
  variables?: Record<string, string>;
  /** The skill's scripts, by their paths in the workspace. */
  scripts: string[];
  /** A folder outside the workspace, removed afterwards. Its `tmp` is the CLI's TMPDIR. */
  scratch: string;
}

/** One start of the CLI's program, which answers one prompt. */
export interface CliLaunch {
  args: string[];
  stdin: string;
}

export interface Launch {
  /** How to start the CLI for a prompt. A follow-up is given the `session` that it continues. */
  run(prompt: string, session?: string): CliLaunch;
  /** Changes to the user's environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Called when the conversation has ended, however it ended. */
  finish?(): void | Promise<void>;
}

/** The part of a launch that sets up the CLI's home folder and cleans it up. */
export type HomeSetUp = Omit<Launch, "run">;

/** Runs another command of the CLI in the same set-up, to get facts that its output left out. */
export type Query = (args: string[]) => Promise<Exited>;

/** How a run ended, as the CLI itself reports it. */
export interface CliEnding {
  answer?: string;
  error?: string;
  isCutOff?: boolean;
}

/** Something that happened in a conversation, in a form that is the same for every CLI. */
export type CliEvent =
  | { type: "message"; text: string }
  | CallEvent
  /** The result of the earlier call with this id. */
  | { type: "result"; id: string; output?: string; status: ToolCall["status"] }
  /** The agent has the results of all its calls, and is about to ask the model again. */
  | { type: "turn" }
  | { type: "usage"; usage: Partial<Usage> }
  /** The tokens of all calls so far can now be counted. See `waitsForUsage`. */
  | { type: "usageKnown" }
  /** The agent was kept from doing its task, so a failure says nothing about the skill. */
  | { type: "hindrance"; reason: string };

interface CallEvent {
  type: "call";
  tool: string;
  input: unknown;
  /** Needed if the result comes later, in an event of its own. */
  id?: string;
  output?: string;
  status?: ToolCall["status"];
  /** If this call decides a trigger trial, the CLI is stopped only at the next `usageKnown`. */
  waitsForUsage?: boolean;
}

/** Hands an event to the driver. It throws if the CLI must stop, and a reader lets that pass. */
export type Emit = (event: CliEvent) => void;

/** Turns the output of one conversation into events. If a method throws, the CLI is stopped. */
export interface Reader {
  /** The CLI's name for the conversation, once it has given one. */
  readonly session?: string;
  /** Reads one line of stdout, already parsed as JSON. */
  read(line: unknown): void;
  /** Reads one line of stderr, already redacted. */
  log?(line: string): void;
  /** Called often in a trigger trial, for a CLI whose output does not show each turn. */
  poll?(): void;
  /** Called when a run has ended, however it ended. */
  close?(): void;
  /** How the run ended. Has neither an answer nor an error if the output could not be read. */
  end(exited: Exited, query: Query): CliEnding | Promise<CliEnding>;
  /**
   * Called instead of `end` when a trigger trial stops the CLI early, to emit the missing usage.
   */
  cutShort?(query: Query): void | Promise<void>;
  /** Called after the last run, to remove the session that the CLI saved in the user's home. */
  forget?(): void;
}

export const JUDGE_SYSTEM_PROMPT = "You grade the work of an AI agent. Reply with JSON alone.";

/** Whether the user's own arguments hold one of these flags. */
export function givesFlag({ extraArgs }: Pick<CliOptions, "extraArgs">, flags: string[]): boolean {
  return extraArgs.some((arg) => flags.includes(arg.split("=")[0]));
}

/** Parses a value with a schema. Returns undefined if the value has another shape. */
export function parseAs<S extends v.GenericSchema>(
  schema: S,
  event: unknown,
): v.InferOutput<S> | undefined {
  const { success, output } = v.safeParse(schema, event);
  return success ? output : undefined;
}

const BAD_FLAG =
  /unknown (option|arguments?)|unexpected argument|invalid values?:|invalid value '|argument .* is invalid|cannot be used (with|multiple)/i;

/**
 * Errors that every later task would meet too, each with advice for the user. The CLIs share no
 * error codes, so these match the text. A temporary rate limit must match none of them, although
 * Google's message for one says "quota".
 */
const PERMANENT_ERRORS: [cause: RegExp, step: (cli: string) => string][] = [
  [
    BAD_FLAG,
    (cli) => `Check --agent-arg against ${cli}'s help, and that ${cli} is up to date.`,
  ],
  [
    /credit balance|(?<!not your )(usage|spend|spending) limit|hit your .{0,20}limit|insufficient.(quota|credit|balance|funds)|quota exceeded\. check your plan|exceeded your current quota(?![^]*retry in)|daily quota|\blimit: 0\b(?!\.\d)|exhausted your capacity/i,
    () => "Check the account's credit and limits, or wait for them to reset.",
  ],
  [
    /model.?not.?found|issue with the selected model|\bmodels?\b.{0,100}(does not exist|not found|not supported)/i,
    () => "Check the model's name, or choose another with --model.",
  ],
  [
    /(invalid|incorrect|missing).{0,5}api.key|api.key (is )?(not valid|missing)|not logged in|\/login|unauthori[sz]ed|authenticat|auth(error| method)|(status|code)\W{0,3}401\b|sign in again|missing environment variable|must specify .{0,40}environment variable|authorization is required/i,
    (cli) => `Check its login: run ${cli} and log in, or set a valid key.`,
  ],
];

export function isPermanent(error: string): boolean {
  return PERMANENT_ERRORS.some(([cause]) => cause.test(error));
}

/**
 * Makes an error from a CLI's redacted message. It stops the whole run if the message, or the CLI's
 * `log`, names a permanent cause.
 */
export function cliFailure(cli: string, message: string, log = ""): CallError {
  // A CLI names a bad flag first and prints its help after that, so search the whole log.
  const usage = log.split("\n").find((line) => BAD_FLAG.test(line));
  const said = usage ? `${cli}: ${usage}` : message;
  const step = PERMANENT_ERRORS.find(([cause]) => cause.test(said))?.[1];
  const shown = excerpt(said, 350);
  return step
    ? new FatalCallError(`${shown.replace(/\.$/, "")}. ${step(cli)}`)
    : new CallError(shown);
}
