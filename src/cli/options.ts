import type { ConvergenceConfig } from "../evals/convergence.ts";
import { DEFAULTS, type Flags } from "./flags.ts";
import { InputError } from "../support/errors.ts";
import type { Project } from "../store/project.ts";

/** The flags, with every one that has a default filled in. */
export type Settings = Flags & Required<Pick<Flags, keyof typeof DEFAULTS>>;

/** A flag beats the suite's `convergence`, which beats the config, which beats the default. */
export function settingsFor(
  { config }: Project,
  flags: Flags,
  suite?: Partial<ConvergenceConfig>,
): Settings {
  const settings = { ...DEFAULTS, ...config.eval, ...suite, ...flags };
  if (settings.minRuns > settings.windowSize) {
    throw new InputError(
      `A window of ${settings.windowSize} can never hold the ${settings.minRuns} runs needed to converge. ` +
        "Raise --window-size or lower --min-runs (windowSize and minRuns in a suite or the config).",
    );
  }
  return settings;
}

export function convergenceOf({ windowSize, threshold, minRuns }: Settings): ConvergenceConfig {
  return { windowSize, threshold, minRuns };
}
