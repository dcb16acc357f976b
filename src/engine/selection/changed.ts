import type { Suite } from "../../evals/task.ts";
import type { CheckOut } from "../../skills/checkout.ts";
import { allSkills, type SkillLocation } from "../../skills/find.ts";
import { descriptionIn, nameIn } from "../../skills/frontmatter.ts";
import { withLocalFiles } from "../../skills/local.ts";
import { readSkill } from "../../skills/read.ts";
import { isSkillFile, readSkillText, type Skill } from "../../skills/skill.ts";
import type { Project } from "../../store/project.ts";
import { attachmentBases } from "../../suites/attachments.ts";
import { defaultSuitePaths, suitePathOf } from "../../suites/find.ts";
import { loadSuite, readSuite } from "../../suites/load.ts";
import { InputError, unlessBadInput } from "../../support/errors.ts";
import { entriesOf, statOf } from "../../support/files.ts";
import { listedByGit, mergeBaseWith } from "../../support/mergeBase.ts";
import { basename, dirname, isInside, pathFrom, resolve } from "../../support/paths.ts";
import { type BaseProject, withBaseProject } from "../planning/baseProject.ts";
import type { Selection } from "./all.ts";
import { recordChanges, settingsOf, suiteChanges } from "./gateChanges.ts";
import { touchedSkills } from "./touched.ts";

export interface ChangeOptions {
  ref: string;
  triggers?: boolean;
  /** Compares today's config with the file at `path`, which may not exist. */
  compareConfig(path: string): { changesModels: boolean; gateChanges: string[] };
}

interface Version {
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
  const nothing = { skills: [], members: [], removed: [], tracked: [], change };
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
    // One call to git for all skills is the fast way. If it fails, each skill finds its own fault.
    await unlessBadInput(() =>
      old.fetch(touched.flatMap((member) => [member.dir, ...defaultSuitePaths(root, member)]))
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
    for (const member of touched) {
      const { differs, gateChanges } = await compare(project, member, old, triggers);
      if (differs) differing.push(member);
      change.gateChanges.push(...gateChanges);
    }
    // Every skill is offered beside every other, and may lose its queries to a new description.
    // A submodule that is listed as a whole may have changed any of its skills.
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
    return { skills, members: reason ? skills : differing, removed, tracked, reason, change };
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

async function compare(
  project: Project,
  member: SkillLocation,
  old: BaseProject,
  triggers: boolean,
): Promise<{ differs: boolean; gateChanges: string[] }> {
  const { root } = project;
  const { pathOf, checkOut } = old.copy;
  // What cannot be read counts as changed, so that its fault is told when the skill is planned.
  const place = await unlessBadInput(() => old.placeOf(member));
  const before = place &&
    await unlessBadInput(async () =>
      versionOf(pathOf(root), pathOf(place.dir), await old.suiteOf(place, triggers), checkOut)
    );
  const suitePath = suitePathOf(root, member, triggers);
  const now = await unlessBadInput(() => versionOf(root, member.dir, suitePath));
  if (!before || !now) {
    const sentence = `${member.name}: its ${triggers ? "trigger " : ""}suite was removed.`;
    return { differs: true, gateChanges: before && !suitePath ? [sentence] : [] };
  }
  const isSameSuite = contentOf(before.suite) === contentOf(now.suite);
  const isSame = (skill: Skill): boolean => skill.versionHash === now.skill.versionHash;
  return {
    differs: !isSameSuite || place.dir !== member.dir ||
      !isSame(before.skill) &&
        !isSame(await withLocalFiles(before.skill, now.skill, member.dir, root)),
    gateChanges: isSameSuite ? [] : suiteChanges(project, member.name, before.suite, now.suite),
  };
}

/** Nothing if the skill has no suite. */
async function versionOf(
  root: string,
  skillDir: string,
  suitePath: string | undefined,
  checkOut?: CheckOut,
): Promise<Version | undefined> {
  if (!suitePath) return undefined;
  const path = Deno.realPathSync(suitePath);
  const skill = await readSkill(skillDir, root, path, checkOut);
  const home = { path, root, skillDir, skill };
  await checkOut?.(
    readSuite(path).tasks.flatMap(({ files }) => files)
      .filter((spec) => typeof spec === "string")
      .flatMap((spec) =>
        attachmentBases(home).map((base) => resolve(base, spec.replaceAll("\\", "/")))
      ),
  );
  return { skill, suite: await loadSuite(home) };
}

/** All of a suite that bears on a run. A fingerprint stands for a task's files and checks. */
function contentOf({ name, baseline, convergence, tasks }: Suite): string {
  const cases = tasks.map((task) => [task.id, task.fingerprint, settingsOf(task)]);
  return JSON.stringify([name, baseline, convergence, cases]);
}
