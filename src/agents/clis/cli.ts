import * as v from "valibot";
import type { Exited } from "../../support/process.ts";
import type { Recorder } from "../recorder.ts";

/** What the user chose for a CLI. */
export interface CliOptions {
  model?: string;
  extraArgs: string[];
  allowShell: boolean;
  isolate: boolean;
}

/** One run of a CLI. A judge is always isolated, and has no tools. */
export interface CliCall extends CliOptions {
  role: "agent" | "judge";
  /** The path of the CLI. */
  program: string;
  prompt: string;
  workspace: string;
  /** The skill's scripts, by their paths in the workspace. */
  scripts: string[];
  /** A folder outside the workspace, removed afterwards. Its `tmp` is the CLI's TMPDIR. */
  scratch: string;
}

export interface Launch {
  args: string[];
  stdin: string;
  /** Changes to the user's environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Called when the CLI has ended, however it ended. */
  finish?(): void | Promise<void>;
}

/** How a CLI's run ended, by its own account. */
export interface Ending {
  answer?: string;
  error?: string;
  isCutOff?: boolean;
}

/** Reads the output of one run as it comes. To end the run early, throw a `CallError`. */
export interface Reader {
  /** A JSON value on stdout. */
  event(event: unknown): void;
  /** A line of stderr, redacted. */
  log?(line: string): void;
  /** Called when the CLI has ended, however it ended. */
  close?(): void;
  /**
   * Has neither an answer nor an error if the output could not be read.
   * `query` runs the CLI again in the same set-up, for what its output left out.
   */
  end(exited: Exited, query: (args: string[]) => Promise<Exited>): Ending | Promise<Ending>;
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
