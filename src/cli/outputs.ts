import type { Plan } from "../engine/planning/plan.ts";
import { lookUpSkill } from "../skills/find.ts";
import { readSkill } from "../skills/read.ts";
import { isSkillFile } from "../skills/skill.ts";
import type { Project } from "../store/project.ts";
import { defaultSuitePaths, triggerFilesOf } from "../suites/find.ts";
import { InputError } from "../support/errors.ts";
import { checkWritable, statOf } from "../support/files.ts";
import { basename, dirname, displayPath, isInside, resolve } from "../support/paths.ts";
import type { Flags } from "./flags.ts";

const located = (path: string): string =>
  statOf(path)?.isFile ? Deno.realPathSync(path) : resolve(path);

const reportsIn = ({ benchmark, junit, markdown, patch }: Flags): string[] =>
  [benchmark, junit, markdown, patch].filter((path) => path !== undefined);

function hasOutputs(flags: Flags): boolean {
  return flags.updateBaseline === true || reportsIn(flags).length > 0;
}

/** The files that a run reads, besides the config and the baseline. */
export function inputsOf({ suitePath, skill, suite }: Plan): string[] {
  const files = [
    ...skill.files,
    ...skill.linked,
    ...suite.tasks.flatMap((task) => task.attachments),
  ];
  return [suitePath, ...new Set(files.flatMap((file) => file.source ?? []))];
}

/** A skill's own files and its suites, for a command that has no plan, if it writes anything. */
export async function filesOf({ root }: Project, target: string, flags: Flags): Promise<string[]> {
  const member = hasOutputs(flags) && lookUpSkill(root, target);
  if (!member) return [];
  const { files, linked } = await readSkill(member.dir, root);
  return [
    ...[...files, ...linked].map((file) => file.source),
    ...defaultSuitePaths(root, member),
    ...triggerFilesOf(root, member),
    flags.suite,
  ]
    .filter((path) => path !== undefined);
}

/**
 * Refuses, before any call is paid for, a file that cannot be written, or whose
 * writing would destroy one of the `inputs` or anything else of the user's record.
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
