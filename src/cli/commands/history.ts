import { convergenceFor } from "../../engine/options.ts";
import { detectConvergence } from "../../evals/convergence.ts";
import { convergenceLines } from "../../reports/advice.ts";
import { historyLines, historyRows } from "../../reports/historyTable.ts";
import { paragraphs } from "../../reports/layout.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { memberName } from "../../store/histories.ts";
import { EXIT } from "../../support/errors.ts";
import { detectTrend } from "../../verdict/trend.ts";
import { optionsOf } from "../options.ts";
import { readTimelines } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack eval --history`. */
export default async function history(
  { project, config, operands, flags }: Invocation,
): Promise<number> {
  const member = memberName(project, operands[0]);
  const window = convergenceFor(optionsOf(config, flags));
  const timelines = await readTimelines(project, member, flags.suite);
  const rows = historyRows(timelines, flags.limit);
  const suites = flags.convergence
    ? timelines.map(({ suiteName, runs }) => ({
      suiteName,
      convergence: detectConvergence(runs, window),
      trend: detectTrend(runs),
    }))
    : undefined;

  if (flags.json) {
    printJson({ member, runs: rows.map(({ record, ...row }) => ({ ...record, ...row })), suites });
  } else if (rows.length === 0) {
    stdout.print([`No runs are recorded for ${member}.`]);
  } else {
    const { columns } = stdout;
    const trends = (suites ?? []).map((suite) => [
      ...timelines.length > 1 ? [suite.suiteName] : [],
      ...convergenceLines(suite, columns),
    ]);
    stdout.print(paragraphs([historyLines(rows, columns), ...trends]));
  }
  return EXIT.pass;
}
