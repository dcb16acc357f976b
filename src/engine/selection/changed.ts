import type { Suite } from "../../evals/task.ts";
import { allSkills, type SkillLocation } from "../../skills/find.ts";
import { type Copy, withCopyOf } from "../../skills/fromGit.ts";
import { descriptionIn, nameIn } from "../../skills/frontmatter.ts";
import { withLocalFiles } from "../../skills/local.ts";
import { readSkill } from "../../skills/read.ts";
import { holdsSkill, isSkillFile, readSkillText, type Skill } from "../../skills/skill.ts";
import type { Project } from "../../store/project.ts";
import { attachmentBases } from "../../suites/attachments.ts";
import { defaultSuitePaths } from "../../suites/find.ts";
import { loadSuite, readSuite } from "../../suites/load.ts";
import { InputError } from "../../support/errors.ts";
import { mergeBaseWith } from "../../support/mergeBase.ts";
import { basename, dirname, isInside, resolve } from "../../support/paths.ts";
import { type Selection, suitePathOf } from "./all.ts";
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
  if (base.changed.length === 0) return { skills: [], members: [], removed: [], change };

  const skills = allSkills(root);
  const touched = await touchedSkills(root, skills, { ...base, changed });
  const edited = changed.filter((path) => isSkillFile(basename(path)) && isInside(root, path));
  const records = own.filter((path) => !isInside(project.snapshotsDir, path));
  if (touched.length + edited.length + records.length === 0) {
    return { skills, members: [], removed: [], change };
  }

  return withCopyOf(base.top, base.commit, ref, async (copy) => {
    const places = touched.flatMap((member) => [
      member.dir,
      ...defaultSuitePaths(root, member),
      suitePathOf(root, member, triggers) ?? member.dir,
    ]);
    const suites = changed.filter((path) => path.endsWith(".json"));
    await copy.checkOut([...places, ...suites, ...edited, ...records].map(copy.pathOf));

    const config = own.includes(configPath)
      ? options.compareConfig(copy.pathOf(configPath))
      : undefined;
    const earlier = edited.length > 0 ? allSkills(copy.pathOf(root)) : [];
    const removed = earlier.map(({ name }) => name)
      .filter((name) => !skills.some((skill) => skill.name === name));
    change.gateChanges.push(
      ...config?.gateChanges ?? [],
      ...recordChanges(project, records, copy.pathOf),
      ...removed.map((name) => `${name}: the skill was removed or renamed.`),
    );

    const differing: SkillLocation[] = [];
    for (const member of touched) {
      const { differs, gateChanges } = await compare(project, member, copy, triggers);
      if (differs) differing.push(member);
      change.gateChanges.push(...gateChanges);
    }
    // Every skill is offered beside every other, and may lose its queries to a new description.
    const isOfferChanged = triggers && (removed.length > 0 ||
      skills.some(({ dir }) =>
        edited.some((path) => dirname(path) === dir) && offerIn(dir) !== offerIn(copy.pathOf(dir))
      ));
    const reason = config?.changesModels
      ? "the config's agent or judge has changed"
      : isOfferChanged
      ? "the names and descriptions that the agent chooses among have changed"
      : undefined;
    return { skills, members: reason ? skills : differing, removed, reason, change };
  });
}

function offerIn(dir: string): string | undefined {
  if (!holdsSkill(dir)) return undefined;
  const text = readSkillText(dir);
  return JSON.stringify([nameIn(text), descriptionIn(text)]);
}

async function compare(
  project: Project,
  member: SkillLocation,
  copy: Copy,
  triggers: boolean,
): Promise<{ differs: boolean; gateChanges: string[] }> {
  const { root } = project;
  const old = { ...member, dir: copy.pathOf(member.dir) };
  const before = holdsSkill(old.dir) && isInside(copy.pathOf(root), old.dir)
    ? await versionOf(copy.pathOf(root), old, triggers, copy.checkOut)
    : undefined;
  const now = await versionOf(root, member, triggers);
  if (!before || !now) {
    const isGone = before && suitePathOf(root, member, triggers) === undefined;
    const sentence = `${member.name}: its ${triggers ? "trigger " : ""}suite was removed.`;
    return { differs: true, gateChanges: isGone ? [sentence] : [] };
  }
  const isSameSuite = contentOf(before.suite) === contentOf(now.suite);
  const isSame = (skill: Skill): boolean => skill.versionHash === now.skill.versionHash;
  return {
    differs: !isSameSuite ||
      !isSame(before.skill) &&
        !isSame(await withLocalFiles(before.skill, now.skill, member.dir, root)),
    gateChanges: isSameSuite ? [] : suiteChanges(project, member.name, before.suite, now.suite),
  };
}

/** Nothing if it has no suite, or cannot be read. That counts as changed, so its fault is told. */
async function versionOf(
  root: string,
  member: SkillLocation,
  triggers: boolean,
  checkOut?: Copy["checkOut"],
): Promise<Version | undefined> {
  const found = suitePathOf(root, member, triggers);
  if (!found) return undefined;
  try {
    const path = Deno.realPathSync(found);
    const skill = await readSkill(member.dir, root, path, checkOut);
    const home = { path, root, skillDir: member.dir, skill };
    await checkOut?.(
      readSuite(path).tasks.flatMap(({ files }) => files)
        .filter((spec) => typeof spec === "string")
        .flatMap((spec) =>
          attachmentBases(home).map((base) => resolve(base, spec.replaceAll("\\", "/")))
        ),
    );
    return { skill, suite: await loadSuite(home) };
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** All of a suite that bears on a run. A fingerprint stands for a task's files and checks. */
function contentOf({ name, baseline, convergence, tasks }: Suite): string {
  const cases = tasks.map((task) => [task.id, task.fingerprint, settingsOf(task)]);
  return JSON.stringify([name, baseline, convergence, cases]);
}
