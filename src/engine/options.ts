import type { AgentOptions } from "../agents/factory.ts";
import {
  type ConvergenceConfig,
  DEFAULT_CONVERGENCE,
  DEFAULT_REGRESSION_THRESHOLD,
} from "../evals/convergence.ts";
import type { BaselineOptions } from "../store/baselines.ts";
import type { Shard } from "../suites/select.ts";
import { InputError } from "../support/errors.ts";
import type { Secrets } from "../support/secrets.ts";
import { defined } from "../support/values.ts";
import type { Confirm } from "../verdict/compare.ts";
import type { EngineEvent } from "./events.ts";

/** All that the engine is told. Most options do what the flag of that name does. */
export interface Options extends AgentOptions, BaselineOptions {
  suite?: string;
  /** Runs the skill's trigger suite, in place of its usual one. */
  triggers?: boolean;
  only?: string[];
  tags?: string[];
  shard?: Shard;
  repeat?: number;
  /** A git ref, or `none` for no skill. */
  against?: string;
  resume?: boolean;
  /** False adds nothing to the history. */
  record?: boolean;
  /** A label for the run in the history, of at most 200 characters. */
  note?: string;
  concurrency?: number;
  /** In seconds, for one call. */
  timeout?: number;
  maxCalls?: number;
  allowCommands?: boolean;
  keepWorkspaces?: boolean;
  regressionThreshold?: number;
  confirm?: Confirm;
  /** Overrides the suite's own `convergence`. */
  convergence?: Partial<ConvergenceConfig>;
  /** What the suite's own `convergence` overrides. */
  defaultConvergence?: Partial<ConvergenceConfig>;
  /**
   * For `--changed`: the agent that the config file at `path` chooses, if it is another than
   * `agent`. It throws an `InputError` if the file cannot be read or lacks consent.
   */
  agentInConfig?(path: string): Promise<Pick<AgentOptions, "agent" | "providers"> | undefined>;
  /** What to keep out of answers and reports. Keys in the environment are always among them. */
  secrets?: Secrets;
  /** Aborting it ends every trial. The finished ones are kept for `resume`. */
  signal?: AbortSignal;
  onEvent?(event: EngineEvent): void;
}

export const DEFAULTS = {
  regressionThreshold: DEFAULT_REGRESSION_THRESHOLD,
  confirm: "auto",
  concurrency: 4,
  timeout: 300,
  repeat: 1,
} satisfies Options;

/** The options, with every one that has a default filled in. */
export type Settings = Options & Required<Pick<Options, keyof typeof DEFAULTS>>;

export function withDefaults(options: Options): Settings {
  return { ...DEFAULTS, ...defined(options) };
}

export function convergenceFor(
  { convergence = {}, defaultConvergence = {} }: Options,
  inSuite: Partial<ConvergenceConfig> = {},
): ConvergenceConfig {
  const config: ConvergenceConfig = Object.assign(
    { ...DEFAULT_CONVERGENCE },
    ...[defaultConvergence, inSuite, convergence].map(defined),
  );
  if (config.minRuns > config.windowSize) {
    throw new InputError(
      `A window of ${config.windowSize} can never hold the ${config.minRuns} runs needed to converge. ` +
        "Raise --window-size or lower --min-runs (windowSize and minRuns in a suite or the config).",
    );
  }
  return config;
}
