import type { Status } from "../verdict/status.ts";
import { trendAdvice } from "./advice.ts";
import { percent, toneOf } from "./format.ts";
import { hanging, type Line, paragraphs, table, toned } from "./layout.ts";

const LEVELS = "▁▂▃▄▅▆▇█";

const sparkline = (rates: number[]): string =>
  rates.map((rate) => LEVELS[Math.round(rate * (LEVELS.length - 1))]).join("");

export function statusLines(statuses: Status[], columns: number): Line[] {
  const rows = statuses.map(({ member, suiteName, runs, latest, best, verdict, trend }) => [
    member,
    suiteName,
    `${runs}`,
    percent(latest.passRate),
    best ? percent(best.passRate) : "n/a",
    toned(toneOf(verdict), verdict),
    `${trend.verdict} ${sparkline(trend.rates)}`,
  ]);
  const head = [
    { title: "Skill", shrinks: true },
    { title: "Suite", shrinks: true },
    { title: "Runs", right: true },
    { title: "Latest", right: true },
    { title: "Best", right: true },
    { title: "Verdict" },
    { title: "Trend" },
  ];
  return paragraphs([
    table(head, rows, columns),
    statuses.length === 1 ? hanging("Trend: ", trendAdvice(statuses[0].trend), columns) : [],
  ]);
}
