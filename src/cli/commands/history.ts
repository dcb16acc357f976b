import { detectConvergence } from "../../evals/convergence.ts";
import { detectTrend } from "../../verdict/trend.ts";
import { memberName, readTimelines } from "../../store/histories.ts";
import { convergenceOf, settingsFor } from "../options.ts";
import { convergenceLines } from "../../reports/advice.ts";
import { historyLines, historyRows } from "../../reports/historyTable.ts";
import { paragraphs } from "../../reports/layout.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { EXIT } from "../../support/errors.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack eval --history`. */
export default async function history({ project, operands, flags }: Invocation): Promise<number> {
  const member = memberName(project, operands[0]);
  const config = convergenceOf(settingsFor(project, flags));
  const timelines = await readTimelines(project, member, flags.suite);
  const rows = historyRows(timelines, flags.limit);
  const suites = flags.convergence
    ? timelines.map(({ suiteName, runs }) => ({
      suiteName,
      convergence: detectConvergence(runs, config),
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
