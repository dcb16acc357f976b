import { allSkills, type SkillLocation } from "../../skills/find.ts";
import type { CheckOut } from "../../skills/links.ts";
import { readSkill, withLocalFiles } from "../../skills/read.ts";
import {
  descriptionIn,
  isSkillFile,
  nameIn,
  readSkillText,
  type Skill,
} from "../../skills/skill.ts";
import type { Project } from "../../store/project.ts";
import { defaultSuitePaths, suitePathOf } from "../../suites/find.ts";
import { loadSuite } from "../../suites/load.ts";
import { suiteInputs } from "../../suites/registry.ts";
import type { Suite } from "../../suites/task.ts";
import { InputError, unlessBadInput } from "../../support/errors.ts";
import { entriesOf, statOf } from "../../support/files.ts";
import { listedByGit, mergeBaseWith } from "../../support/gitChanges.ts";
import { basename, dirname, isInside, pathFrom } from "../../support/paths.ts";
import { type BaseProject, withBaseProject } from "../planning/baseProject.ts";
import type { Selection } from "./all.ts";
import { recordChanges, suiteChanges, taskSettingsOf } from "./gateChanges.ts";
import { touchedSkills } from "./touched.ts";

export interface ChangeOptions {
  ref: string;
  triggers?: boolean;
  /** Compares today's config with the file at `path`, which may not exist. */
  compareConfig(path: string): { changesModels: boolean; gateChanges: string[] };
}

interface Loaded {
  skill: Skill;
  suite: Suite;
}

/** Chooses the skills that differ from the merge base with a git ref. */
export async function chooseChanged(project: Project, options: ChangeOptions): Promise<Selection> {
  const { root, home, configPath } = project;
  const { ref, triggers = false } = options;
  const base = await mergeBaseWith(ref, root);
  const own = base.changed.filter((path) => isInside(home, path));
  const changed = base.changed.filter((path) => !isInside(home, path));
  const change = { ref, base: base.commit, gateChanges: [] as string[] };
  const nothing = { skills: [], chosen: [], removed: [], tracked: [], change };
  if (base.changed.length === 0) return nothing;

  const isEmptyFolder = (path: string): boolean =>
    statOf(path)?.isDirectory === true && entriesOf(path).length === 0;
  change.gateChanges.push(
    ...changed.filter(isEmptyFolder).map((path) =>
      `The submodule ${pathFrom(root, path)} was changed but is not checked out, ` +
      "so no skill in it runs."
    ),
  );
  const skills = allSkills(root);
  const touched = await touchedSkills(root, skills, { ...base, changed });
  const edited = changed.filter((path) => isSkillFile(basename(path)) && isInside(root, path));
  const records = own.filter((path) => !isInside(project.snapshotsDir, path));
  if (touched.length + edited.length + records.length + base.goneSubmodules.length === 0) {
    return { ...nothing, skills };
  }

  return withBaseProject(root, base, ref, async (old) => {
    const { pathOf } = old.copy;
    const suites = changed.filter((path) => path.endsWith(".json"));
    await old.fetch([...suites, ...edited, ...records]);
    // Fetching all skills in one call to git is faster. If that fails, each is fetched alone later.
    await unlessBadInput(() =>
      old.fetch(touched.flatMap((skill) => [skill.dir, ...defaultSuitePaths(root, skill)]))
    );

    const config = own.includes(configPath) ? options.compareConfig(pathOf(configPath)) : undefined;
    const removed = (await old.gone()).map(({ name }) => name)
      .filter((name) => !skills.some((skill) => skill.name === name));
    change.gateChanges.push(
      ...config?.gateChanges ?? [],
      ...recordChanges(project, records, pathOf),
      ...removed.map((name) => `${name}: the skill was removed or renamed.`),
    );

    const differing: SkillLocation[] = [];
    for (const location of touched) {
      const { differs, gateChanges } = await compareWithBase(project, location, old, triggers);
      if (differs) differing.push(location);
      change.gateChanges.push(...gateChanges);
    }
    // A trigger suite offers all skills at once, so one new description can affect any of them. Git
    // may list a submodule as one changed path, and then any skill inside may have been edited.
    const mayBeEdited = (dir: string): boolean =>
      edited.some((path) => dirname(path) === dir) || changed.some((path) => isInside(path, dir));
    const isOfferChanged = triggers && (removed.length > 0 ||
      touched.some(({ dir }) => mayBeEdited(dir) && offerIn(dir) !== offerIn(pathOf(dir))));
    const reason = config?.changesModels
      ? "the config's agent or judge has changed"
      : isOfferChanged
      ? "the names and descriptions that the agent chooses among have changed"
      : undefined;
    const tracked = (await listedByGit(root, ["ls-files", "-z", "--", project.historyDir]))
      .map((path) => basename(path).replace(/\.jsonl$/, ""));
    return { skills, chosen: reason ? skills : differing, removed, tracked, reason, change };
  });
}

function offerIn(dir: string): string | undefined {
  try {
    const text = readSkillText(dir);
    return JSON.stringify([nameIn(text), descriptionIn(text)]);
  } catch (error) {
    // A skill that is missing or unreadable is not offered.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

async function compareWithBase(
  project: Project,
  location: SkillLocation,
  old: BaseProject,
  triggers: boolean,
): Promise<{ differs: boolean; gateChanges: string[] }> {
  const { root } = project;
  const { pathOf, checkOut } = old.copy;
  // A skill that cannot be read counts as changed, so that the error is reported when it is
  // planned.
  const place = await unlessBadInput(() => old.placeOf(location));
  const before = place &&
    await unlessBadInput(async () =>
      loadFrom(pathOf(root), pathOf(place.dir), await old.suiteOf(place, triggers), checkOut)
    );
  const suitePath = suitePathOf(root, location, triggers);
  const now = await unlessBadInput(() => loadFrom(root, location.dir, suitePath));
  if (!before || !now) {
    const sentence = `${location.name}: its ${triggers ? "trigger " : ""}suite was removed.`;
    return { differs: true, gateChanges: before && !suitePath ? [sentence] : [] };
  }
  const isSameSuite = contentOf(before.suite) === contentOf(now.suite);
  const isSame = (skill: Skill): boolean => skill.versionHash === now.skill.versionHash;
  return {
    differs: !isSameSuite || place.dir !== location.dir ||
      !isSame(before.skill) &&
        !isSame(await withLocalFiles(before.skill, now.skill, location.dir, root)),
    gateChanges: isSameSuite ? [] : suiteChanges(project, location.name, before.suite, now.suite),
  };
}

/**
 * Reads a skill and its suite, from the work tree or the base's copy, or undefined if it has no
 * suite.
 */
async function loadFrom(
  root: string,
  skillDir: string,
  suitePath: string | undefined,
  checkOut?: CheckOut,
): Promise<Loaded | undefined> {
  if (!suitePath) return undefined;
  const path = Deno.realPathSync(suitePath);
  const skill = await readSkill(skillDir, root, path, checkOut);
  const home = { path, root, skillDir, skill };
  await checkOut?.(suiteInputs(home));
  return { skill, suite: await loadSuite(home) };
}

/** Everything in a suite that can change a run. A fingerprint covers a task's files and checks. */
function contentOf({ name, baseline, convergence, tasks }: Suite): string {
  const cases = tasks.map((task) => [task.id, task.fingerprint, taskSettingsOf(task)]);
  return JSON.stringify([name, baseline, convergence, cases]);
}
