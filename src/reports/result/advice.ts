import type { ConvergenceResult } from "../../evals/convergence.ts";
import { counted } from "../../support/text.ts";
import { FEWEST_VERSIONS, type Trend, type TrendVerdict } from "../../verdict/trend.ts";
import { percent, points } from "../text/format.ts";
import { hanging, type Line } from "../text/layout.ts";

const DESPITE_CONVERGING: Partial<Record<TrendVerdict, string>> = {
  "improving": "they are still rising",
  "declining": "they are still falling",
  "too-noisy": "a gain or a loss could hide among them",
};

export function convergenceLine(
  { converged, runsObserved, variance, meanPassRate }: ConvergenceResult,
): string {
  return `Converged: ${converged ? "yes" : "no"} | runs: ${runsObserved} | variance: ` +
    `${variance.toFixed(2)} | ` +
    `mean pass rate: ${percent(meanPassRate)}`;
}

/** What the line under `Converged:` is made from. `record` is the run that just ended. */
export interface Outlook {
  convergence: ConvergenceResult;
  trend: Trend;
  record?: { verdict?: string };
}

/** The specified line, which is never wrapped, and under it the trend. */
export function convergenceLines(outlook: Outlook, columns: number): Line[] {
  return [convergenceLine(outlook.convergence), ...hanging("Trend: ", adviceOn(outlook), columns)];
}

/** The trend's advice, and why it holds where `Converged: yes` seems to say otherwise. */
export function adviceOn({ convergence, trend, record }: Outlook): string {
  const despite = record?.verdict === "regression"
    ? "the last run is still a regression"
    : DESPITE_CONVERGING[trend.verdict];
  return convergence.converged && despite
    ? `${trendAdvice(trend)} "Converged" says only that recent rates are close: ${despite}.`
    : trendAdvice(trend);
}

/** The trend's verdict, and what to do about it. */
export function trendAdvice({ verdict, rates, slope, resolution }: Trend): string {
  const versions = counted(rates.length, "version");
  const pace = `${points(slope)} a version over the last ${rates.length}`;
  const [first, last] = [rates[0] ?? 0, rates.at(-1) ?? 0].map(percent);
  switch (verdict) {
    case "ceiling":
      return "ceiling. The last 3 runs passed everything; add harder tasks to learn more.";
    case "too-few": {
      const way = first === last
        ? `${new Set(rates).size > 1 ? "back" : "level"} at ${last}`
        : `${rates.at(-1)! > rates[0] ? "up" : "down"} from ${first} to ${last}`;
      return `too-few. ${versions} so far${rates.length > 1 ? `, ${way}` : ""}; a trend needs ` +
        `${FEWEST_VERSIONS}.`;
    }
    case "improving": {
      const level = rates.length - 1 -
        rates.map(percent).findLastIndex((rate) => rate !== last);
      const next = rates.at(-1) === 1
        ? ", and now everything passes."
        : level >= 3
        ? `, though the last ${level} are level.`
        : "; keep going.";
      return `improving. Up ${pace}${next}`;
    }
    case "declining":
      return `declining. Down ${pace}; go back to the best version.`;
    case "plateau":
      return `plateau. No gain shows over the last ${versions}, though this suite could miss ` +
        `${points(resolution)} a version. Stop, try a different approach, or add tasks.`;
    case "too-noisy":
      return `too-noisy. The last ${versions} show no clear direction; add tasks or use --repeat.`;
  }
}
