// What `status` prints, and the advice on the trend that `--convergence` prints too.

import type { ConvergenceResult } from "../../evals/convergence.ts";
import { counted } from "../../support/text.ts";
import {
  FEWEST_VERSIONS,
  type Status,
  type Trend,
  type TrendVerdict,
} from "../../verdict/status.ts";
import { percent, points, toneOf } from "../text/format.ts";
import { hanging, type Line, paragraphs, table, toned } from "../text/layout.ts";
import { legendOf, seriesName } from "./history.ts";

const LEVELS = "▁▂▃▄▅▆▇█";

const NOT_RUN = "the version on disk has no run. Run it with: skilltrack eval <member>";

const sparkline = (rates: number[]): string =>
  rates.map((rate) => LEVELS[Math.round(rate * (LEVELS.length - 1))]).join("");

export function statusLines(statuses: Status[], columns: number): Line[] {
  const suites = new Set(statuses.map(({ member, suiteName }) => `${member}/${suiteName}`));
  const names = statuses.map(seriesName);
  const legend = suites.size < statuses.length ? legendOf(names, columns) : undefined;
  const rows = statuses.map(({ member, suiteName, runs, verdictOn, best, verdict, trend }, i) => [
    member,
    suiteName,
    ...legend ? [legend.letterOf(names[i])] : [],
    `${runs}`,
    verdictOn ? percent(verdictOn.passRate) : "n/a",
    best ? percent(best.passRate) : "n/a",
    toned(verdict === "not-run" ? "warn" : toneOf(verdict), verdict),
    `${trend.verdict} ${sparkline(trend.rates)}`,
  ]);
  const head = [
    { title: "Skill", shrinks: true, keepsEnd: true },
    { title: "Suite", shrinks: true },
    ...legend ? [{ title: "Agent" }] : [],
    { title: "Runs", right: true },
    { title: "Latest", right: true },
    { title: "Best", right: true },
    { title: "Verdict" },
    { title: "Trend" },
  ];
  return paragraphs([
    table(head, rows, columns),
    legend?.lines ?? [],
    statuses.some(({ verdict }) => verdict === "not-run")
      ? hanging("not-run: ", NOT_RUN, columns)
      : [],
    statuses.length === 1 && statuses[0].verdictOn
      ? hanging("Trend: ", trendAdvice(statuses[0].trend), columns)
      : [],
  ]);
}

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

/** What the advice on the trend is based on. `record` is the run that just ended. */
export interface TrendInput {
  convergence: ConvergenceResult;
  trend: Trend;
  record?: { verdict?: string };
}

/** The `Converged:` line and the trend. The first has a documented form, so it is never wrapped. */
export function convergenceLines(outlook: TrendInput, columns: number): Line[] {
  return [convergenceLine(outlook.convergence), ...hanging("Trend: ", adviceOn(outlook), columns)];
}

/** The advice on the trend. If `Converged: yes` seems to contradict it, a sentence explains why. */
export function adviceOn({ convergence, trend, record }: TrendInput): string {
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
