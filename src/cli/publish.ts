import type { Flags } from "../engine/options.ts";
import type { Plan } from "../engine/planning/plan.ts";
import type { NotRun, Result } from "../engine/result.ts";
import { annotationsOf } from "../reports/formats/github.ts";
import { benchmarkJson, resultJson } from "../reports/formats/json.ts";
import { junitOf } from "../reports/formats/junit.ts";
import { markdownOf } from "../reports/formats/markdown.ts";
import { changeLines, resultLines, summaryLines } from "../reports/formats/terminal.ts";
import { printJson, stderr, stdout } from "../reports/screen.ts";
import { inertJson } from "../reports/text/inert.ts";
import { type Line, paragraphs, toned } from "../reports/text/layout.ts";
import { lookUpSkill } from "../skills/find.ts";
import { readSkill } from "../skills/read.ts";
import { isSkillFile } from "../skills/skill.ts";
import type { Project } from "../store/project.ts";
import { defaultSuitePaths, triggerFilesOf } from "../suites/find.ts";
import { EXIT, InputError, mostSerious, reasonOf } from "../support/errors.ts";
import { checkWritable, statOf } from "../support/files.ts";
import { basename, dirname, displayPath, isInside, resolve } from "../support/paths.ts";
import type { Invocation } from "./config.ts";

/** How a command shows its results on stdout, if it does not use the usual report. */
interface View {
  json(): object;
  lines(): Line[];
}

/** Gives results in every format that was asked for, and returns the exit code. */
export function publish(
  results: Result[],
  { project, flags }: Pick<Invocation, "project" | "flags">,
  { skipped, withoutSuite, change }: NotRun = { skipped: [], withoutSuite: [] },
  view?: View,
): number {
  const withConvergence = flags.showConvergence ?? false;
  const codes = [...results.map(({ exitCode }) => exitCode), ...skipped.map(() => EXIT.badInput)];
  const inActions = Deno.env.get("GITHUB_ACTIONS") === "true";

  /** If one output cannot be written, the others still are, and a regression still exits 1. */
  function attempt(what: string, write: () => void): void {
    try {
      write();
    } catch (error) {
      stderr.say(
        "error",
        `Cannot write ${what}: ${reasonOf(error)}. Check the path and the space left.`,
      );
      codes.push(EXIT.noVerdict);
    }
  }
  function save(path: string | undefined, render: () => string, append = false): void {
    if (path) attempt(path, () => Deno.writeTextFileSync(path, render(), { append }));
  }

  const markdown = (): string =>
    markdownOf(results, { skipped, withoutSuite, change }, withConvergence);
  save(flags.markdown, markdown);
  save(inActions ? Deno.env.get("GITHUB_STEP_SUMMARY") : undefined, markdown, true);
  save(flags.junit, () => junitOf(results, skipped));
  save(flags.benchmark, () => `${inertJson(benchmarkJson(results[0]))}\n`);

  attempt("the results", () => {
    // GitHub reads annotations from either stream, so with --json they go to stderr.
    if (inActions) {
      (flags.json ? stderr : stdout).write(
        annotationsOf(
          results,
          skipped,
          project.root,
        ),
      );
    }
    if (view && flags.json) return printJson({ ...view.json(), exitCode: mostSerious(codes) });
    if (flags.json) {
      const documents = results.map(resultJson);
      const exitCode = mostSerious(codes);
      return printJson(
        flags.all
          ? { results: documents, refused: skipped, withoutSuite, change, exitCode }
          : { ...documents[0], exitCode },
      );
    }
    const { columns } = stdout;
    const count = results.length + skipped.length;
    const heading = ({ record }: Result): Line[] =>
      flags.all ? [toned("strong", `== ${record.member}`)] : [];
    stdout.print([
      ...stdout.isTerminal ? [""] : [],
      ...view?.lines() ?? paragraphs([
        change
          ? changeLines(
            change,
            withoutSuite,
            count,
            columns,
          )
          : [],
        ...results.map((result) => [
          ...heading(result),
          ...resultLines(result, withConvergence, columns),
        ]),
        flags.all && count > 0 ? summaryLines(results, skipped, columns) : [],
      ]),
    ]);
  });
  return mostSerious(codes);
}

/** A path in a form that can be compared, whether or not the file exists yet. */
const located = (path: string): string =>
  statOf(path)?.isFile ? Deno.realPathSync(path) : resolve(path);

const reportsIn = ({ benchmark, junit, markdown, patch }: Flags): string[] =>
  [benchmark, junit, markdown, patch].filter((path) => path !== undefined);

function hasOutputs(flags: Flags): boolean {
  return flags.updateBaseline === true || reportsIn(flags).length > 0;
}

/** The files that a run reads, besides the config and the baseline. */
function inputsOf({ suitePath, skill, suite }: Plan): string[] {
  const files = [
    ...skill.files,
    ...skill.linked,
    ...suite.tasks.flatMap((task) => task.attachments),
  ];
  return [suitePath, ...new Set(files.flatMap((file) => file.source ?? []))];
}

/** A skill's files and suites, for a command with no plan. They are read only if it has outputs. */
export async function skillFilesOf(
  { root }: Project,
  target: string,
  flags: Flags,
): Promise<string[]> {
  const location = hasOutputs(flags) && lookUpSkill(root, target);
  if (!location) return [];
  const { files, linked } = await readSkill(location.dir, root);
  return [
    ...[...files, ...linked].map((file) => file.source),
    ...defaultSuitePaths(root, location),
    ...triggerFilesOf(root, location),
    flags.suite,
  ]
    .filter((path) => path !== undefined);
}

/** `checkOutputs`, for what some plans read. */
export function checkOutputsOf(project: Project, flags: Flags, plans: Plan[]): void {
  checkOutputs(project, flags, plans.flatMap(inputsOf), plans.map(({ baseline }) => baseline.path));
}

/**
 * Refuses an output that cannot be written, or that would overwrite one of the `inputs`, a history
 * or a skill. It is called before any trial is paid for.
 */
export function checkOutputs(
  project: Project,
  flags: Flags,
  inputs: string[],
  baselines: string[],
): void {
  if (!hasOutputs(flags)) return;
  const [replaced, read] = flags.updateBaseline ? [baselines, []] : [[], baselines];

  const taken = [project.configPath, ...inputs, ...read].map(located);
  for (const path of [...replaced, ...reportsIn(flags)]) {
    const place = located(path);
    const isRecord = [project.historyDir, project.snapshotsDir].some((dir) =>
      isInside(dir, dirname(place))
    );
    if (taken.includes(place) || isRecord || isSkillFile(basename(place))) {
      throw new InputError(
        `Writing ${displayPath(place)} would overwrite a file that skilltrack reads or writes. ` +
          "Choose another path.",
      );
    }
    checkWritable(path);
    taken.push(place);
  }
}
