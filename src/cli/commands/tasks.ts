import { printJson, stdout } from "../../reports/screen.ts";
import { taskGridLines, taskGrids } from "../../reports/history/taskGrid.ts";
import { memberName } from "../../store/histories.ts";
import { EXIT } from "../../support/errors.ts";
import { readTimelines, suiteNamed } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

const DEFAULT_RUNS = 20;

/** `skilltrack tasks`. */
export default async function tasks(invocation: Invocation): Promise<number> {
  const { project, operands, flags } = invocation;
  const member = memberName(project, operands[0]);
  const timelines = await readTimelines(project, member, await suiteNamed(invocation));
  const series = timelines.flatMap((timeline) => taskGrids(timeline, flags.limit ?? DEFAULT_RUNS));
  if (flags.json) printJson({ member, series });
  else if (series.length > 0) stdout.print(taskGridLines(series, stdout.columns));
  else stdout.print([`No results for single tasks are recorded for ${member}.`]);
  return EXIT.pass;
}
