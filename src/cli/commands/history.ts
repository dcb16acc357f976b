import { convergenceFor, withDefaults } from "../../engine/options.ts";
import { adviceOn, convergenceLine } from "../../reports/result/advice.ts";
import { historyLines, historyRows } from "../../reports/history/historyTable.ts";
import { hanging, paragraphs } from "../../reports/text/layout.ts";
import { seriesName } from "../../reports/history/legend.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { memberName } from "../../store/histories.ts";
import { EXIT } from "../../support/errors.ts";
import { statusesOf } from "../../verdict/status.ts";
import { optionsOf } from "../options.ts";
import { readTimelines, suiteNamed } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack eval --history`. */
export default async function history(
  invocation: Invocation,
): Promise<number> {
  const { project, config, operands, flags } = invocation;
  const member = memberName(project, operands[0]);
  const settings = withDefaults(optionsOf(config, flags));
  const window = convergenceFor(settings);
  const timelines = await readTimelines(project, member, await suiteNamed(invocation));
  const rows = historyRows(timelines, flags.limit);
  const suites = flags.convergence
    ? timelines.map((timeline) => {
      const series = statusesOf(member, timeline, window, settings.regressionThreshold);
      const [{ suiteName, convergence, trend }] = series;
      return {
        suiteName,
        convergence,
        trend,
        series: series.map(({ agent, judge, verdict, trend }) => ({
          agent,
          judge,
          verdict,
          trend,
        })),
      };
    })
    : undefined;

  if (flags.json) {
    printJson({ member, runs: rows.map(({ record, ...row }) => ({ ...record, ...row })), suites });
  } else if (rows.length === 0) {
    stdout.print([`No runs are recorded for ${member}.`]);
  } else {
    const { columns } = stdout;
    const trends = (suites ?? []).map(({ suiteName, convergence, series }) => [
      ...timelines.length > 1 ? [suiteName] : [],
      convergenceLine(convergence),
      ...series.flatMap((own) => {
        const advice = adviceOn({ convergence, trend: own.trend, record: own });
        const text = series.length > 1 ? `with ${seriesName(own)}: ${advice}` : advice;
        return hanging("Trend: ", text, columns);
      }),
    ]);
    stdout.print(paragraphs([historyLines(rows, columns), ...trends]));
  }
  return EXIT.pass;
}
