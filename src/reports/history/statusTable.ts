import type { Status } from "../../verdict/status.ts";
import { trendAdvice } from "../result/advice.ts";
import { percent, toneOf } from "../text/format.ts";
import { hanging, type Line, paragraphs, table, toned } from "../text/layout.ts";
import { legendOf, seriesName } from "./legend.ts";

const LEVELS = "▁▂▃▄▅▆▇█";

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
    percent(verdictOn.passRate),
    best ? percent(best.passRate) : "n/a",
    toned(toneOf(verdict), verdict),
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
    statuses.length === 1 ? hanging("Trend: ", trendAdvice(statuses[0].trend), columns) : [],
  ]);
}
