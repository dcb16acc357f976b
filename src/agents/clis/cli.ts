import * as v from "valibot";
import type { Exited } from "../../support/process.ts";
import { type Offer, Settled } from "../offer.ts";
import type { Recorder } from "../recorder.ts";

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

/** One run of a CLI, which answers one prompt. */
export interface Run {
  args: string[];
  stdin: string;
}

export interface Launch {
  /** The run for a prompt. A follow-up has the `session` that it continues. */
  run(prompt: string, session?: string): Run;
  /** Changes to the user's environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Called when the conversation has ended, however it ended. */
  finish?(): void | Promise<void>;
}

/** What a CLI's home adds to a launch. */
export type SetUp = Omit<Launch, "run">;

/** Runs the CLI again in the same set-up, for what its output left out. */
export type Query = (args: string[]) => Promise<Exited>;

/** How a CLI's run ended, by its own account. */
export interface Ending {
  answer?: string;
  error?: string;
  isCutOff?: boolean;
}

/** Reads the runs of one conversation as they come. What it throws ends the run early. */
export interface Reader {
  /** The CLI's name for the conversation, once it has given one. */
  readonly session?: string;
  /** A JSON value on stdout. */
  event(event: unknown): void;
  /** A line of stderr, redacted. */
  log?(line: string): void;
  /** Called often in a trigger trial, for a CLI whose output does not show each turn. */
  poll?(): void;
  /** Called when a run has ended, however it ended. */
  close?(): void;
  /** How the run ended. Has neither an answer nor an error if the output could not be read. */
  end(exited: Exited, query: Query): Ending | Promise<Ending>;
  /** Called in place of `end` if a trigger trial was cut short, to take down what is missing. */
  cutShort?(query: Query): void | Promise<void>;
  /** Called after the last run, to remove what it saved in the user's home. */
  forget?(): void;
}

/** All that sets one agent CLI apart. */
export interface Cli {
  skillHome: string;
  /** The arguments by which a user sets permissions, in place of ours. */
  permissionFlags: string[];
  launch(call: CliCall): Launch | Promise<Launch>;
  reader(recorder: Recorder, call: CliCall): Reader;
}

export const JUDGE_SYSTEM_PROMPT = "You grade the work of an AI agent. Reply with JSON alone.";

/** Whether the user's own arguments hold one of these flags. */
export function givesFlag({ extraArgs }: Pick<CliOptions, "extraArgs">, flags: string[]): boolean {
  return extraArgs.some((arg) => flags.includes(arg.split("=")[0]));
}

/** An event in the given shape; nothing if it has another. */
export function as<S extends v.GenericSchema>(
  schema: S,
  event: unknown,
): v.InferOutput<S> | undefined {
  const { success, output } = v.safeParse(schema, event);
  return success ? output : undefined;
}

/** Gives the `Settled` that `record` throws, for a reader that must first wait for the usage. */
export function settledBy(record: () => void): Settled | undefined {
  try {
    record();
  } catch (error) {
    if (error instanceof Settled) return error;
    throw error;
  }
}
