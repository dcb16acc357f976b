import type { Status } from "../../verdict/status.ts";
import { trendAdvice } from "../result/advice.ts";
import { percent, toneOf } from "../text/format.ts";
import { hanging, type Line, paragraphs, table, toned } from "../text/layout.ts";
import { legendOf, seriesName } from "./legend.ts";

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
