// The commands that sum up a history.
import { convergenceFor, withDefaults } from "../../engine/options.ts";
import type { Hashes } from "../../evals/record.ts";
import {
  historyLines,
  historyRows,
  seriesName,
  taskGridLines,
  taskGrids,
} from "../../reports/commands/history.ts";
import { adviceOn, convergenceLine, statusLines } from "../../reports/commands/status.ts";
import { printJson, stderr, stdout } from "../../reports/screen.ts";
import { hanging, paragraphs } from "../../reports/text/layout.ts";
import { allSkills, lookUpSkill, type SkillLocation } from "../../skills/find.ts";
import { recordedDir, skillNameOf, skillsWithHistory } from "../../store/histories.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import type { Timeline } from "../../verdict/series.ts";
import { type Status, statusesOf } from "../../verdict/status.ts";
import type { Invocation } from "../config.ts";
import { onDisk, readTimelines, suiteNamed } from "../lookUp.ts";

/** `skilltrack eval --history`. */
export function printHistory(invocation: Invocation): number {
  const { project, options, operands, flags } = invocation;
  const member = skillNameOf(project, operands[0]);
  const settings = withDefaults(options);
  const window = convergenceFor(settings);
  const timelines = readTimelines(project, member, suiteNamed(invocation));
  const rows = historyRows(timelines, flags.limit);
  const suites = flags.showConvergence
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

/** `skilltrack status`. It only reports, so a regression does not change its exit code. */
export async function statusCommand(invocation: Invocation): Promise<number> {
  const { project, options, operands: [target], flags } = invocation;
  if ((flags.suite || flags.triggers) && !target) {
    const [flag, value] = flags.suite ? ["--suite", " FILE"] : ["--triggers", ""];
    throw new InputError(
      `${flag} narrows one skill's status. Write: skilltrack status <member> ${flag}${value}`,
    );
  }
  const settings = withDefaults(options);
  const convergence = convergenceFor(settings);
  const { root } = project;
  let skills: SkillLocation[] | undefined;
  async function versionOf(member: string, timeline: Timeline): Promise<Hashes | undefined> {
    try {
      // The project is searched at most once, and only if a skill has left its recorded place.
      const dir = (target && lookUpSkill(root, target)?.dir) || recordedDir(root, timeline.runs) ||
        (skills ??= allSkills(root)).find(({ name }) => name === member)?.dir;
      return (await onDisk(invocation, member, dir, timeline)).version;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      stderr.say(
        "warning",
        `${member} cannot be read, so no run counts as its own. ${error.message}`,
      );
      return {};
    }
  }

  const statuses: Status[] = [];
  for (const member of target ? [skillNameOf(project, target)] : skillsWithHistory(project)) {
    for (const timeline of readTimelines(project, member, suiteNamed(invocation))) {
      const version = await versionOf(member, timeline);
      statuses.push(
        ...statusesOf(member, timeline, convergence, settings.regressionThreshold, version),
      );
    }
  }
  if (flags.json) printJson({ statuses });
  else if (statuses.length > 0) {
    stdout.print(statusLines(statuses, stdout.columns));
  } else {
    stdout.print([
      `No runs are recorded${target ? ` for ${target}` : ""}. Start with: skilltrack eval <member>`,
    ]);
  }
  return EXIT.pass;
}

/** How many runs `tasks` shows, unless `--limit` is given. */
const DEFAULT_RUNS = 20;

/** `skilltrack tasks`. */
export function tasksCommand(invocation: Invocation): number {
  const { project, operands, flags } = invocation;
  const member = skillNameOf(project, operands[0]);
  const timelines = readTimelines(project, member, suiteNamed(invocation));
  const series = timelines.flatMap((timeline) => taskGrids(timeline, flags.limit ?? DEFAULT_RUNS));
  if (flags.json) printJson({ member, series });
  else if (series.length > 0) stdout.print(taskGridLines(series, stdout.columns));
  else stdout.print([`No results for single tasks are recorded for ${member}.`]);
  return EXIT.pass;
}
