import { allSkills, type SkillLocation } from "../../skills/find.ts";
import { type Copy, withCopyOf } from "../../skills/fromGit.ts";
import { readSkill } from "../../skills/read.ts";
import { holdsSkill, isSkillFile, nameIn, readSkillText, type Skill } from "../../skills/skill.ts";
import { defaultSuitePaths, suitePathOf } from "../../suites/find.ts";
import { InputError, unlessBadInput } from "../../support/errors.ts";
import { statOf } from "../../support/files.ts";
import { commitIn, type MergeBase, type Rename, renamesSince } from "../../support/gitChanges.ts";
import { basename, dirname, displayPath, isInside, join, pathFrom } from "../../support/paths.ts";
import { movedFrom, repositoryAround } from "./renames.ts";

/** Calls `use` with the project as it was at a merge base. `ref` names that commit in messages. */
export function withBaseProject<T>(
  root: string,
  base: MergeBase,
  ref: string,
  use: (project: BaseProject) => Promise<T>,
): Promise<T> {
  return withCopyOf(base.top, base.commit, ref, (copy) => use(new BaseProject(root, base, copy)));
}

/**
 * The project as it was at a merge base. All skills share its one copy, which gets only the files
 * that are asked for. Its methods take and give paths of the work tree, not of the copy.
 */
export class BaseProject {
  readonly #renames = new Map<string, Promise<Rename[]>>();
  #gone?: Promise<SkillLocation[]>;

  constructor(readonly root: string, readonly base: MergeBase, readonly copy: Copy) {}

  /** Writes files or folders to the copy. Throws if git does not have them. */
  async fetch(paths: string[]): Promise<void> {
    await this.copy.checkOut(paths.map(this.copy.pathOf));
  }

  /** The skills of the merge base whose folder holds no skill today. */
  gone(): Promise<SkillLocation[]> {
    return this.#gone ??= (async () => {
      const { root, base: { changed, goneSubmodules }, copy } = this;
      const lost = changed.filter((path) =>
        isSkillFile(basename(path)) && isInside(root, path) && !holdsSkill(dirname(path))
      );
      if (lost.length + goneSubmodules.length === 0) return [];
      await this.fetch(lost);
      for (const path of goneSubmodules) await unlessBadInput(() => this.fetch([path]));
      if (!statOf(copy.pathOf(root))) return [];
      return allSkills(copy.pathOf(root)).map(({ name, dir }) => ({
        name,
        dir: this.#inWorkTree(dir),
      }))
        .filter(({ dir }) => !holdsSkill(dir));
    })();
  }

  /**
   * Where one of today's skills was at the merge base, or undefined if it is new. Throws if git
   * cannot tell.
   */
  async placeOf(location: SkillLocation): Promise<SkillLocation | undefined> {
    const { base, copy } = this;
    if (!isInside(base.top, location.dir)) {
      throw new InputError(
        `${displayPath(location.dir)} is not in this project's git repository. Move it in.`,
      );
    }
    await this.fetch([location.dir]);
    if (holdsSkill(copy.pathOf(location.dir))) return location;

    const place = await this.#formerSelf(await this.gone(), location);
    // The skill may have come from a submodule that was removed. This throws if one cannot be read.
    if (!place) await this.fetch(base.goneSubmodules);
    return place;
  }

  /** The path of a skill's suite in the copy, or undefined if it had none. */
  async suiteOf(skill: SkillLocation, triggers: boolean): Promise<string | undefined> {
    const { root, copy } = this;
    const today = suitePathOf(root, skill, triggers);
    await this.fetch([skill.dir, ...defaultSuitePaths(root, skill), ...today ? [today] : []]);
    return suitePathOf(copy.pathOf(root), { ...skill, dir: copy.pathOf(skill.dir) }, triggers);
  }

  /** The skill that was in `dir`. The suite at `suiteInCopy` is left out of its files. */
  async read(dir: string, suiteInCopy: string): Promise<Skill> {
    const { pathOf, checkOut } = this.copy;
    await this.fetch([dir]);
    const skill = await readSkill(pathOf(dir), pathOf(this.root), suiteInCopy, checkOut);
    const linked = skill.linked.map((file) => ({
      ...file,
      source: this.#inWorkTree(file.source!),
    }));
    return { ...skill, linked };
  }

  /** An error's message without the copy's temporary path, which is gone when the user reads it. */
  messageOf({ message }: Error): string {
    return message.replaceAll(join(displayPath(this.copy.pathOf(this.base.top)), "/"), "");
  }

  #inWorkTree(pathInCopy: string): string {
    const { top } = this.base;
    return join(top, pathFrom(this.copy.pathOf(top), pathInCopy));
  }

  /**
   * Which of the `gone` skills became this one, going by folder names, then git, then frontmatter.
   */
  async #formerSelf(
    gone: SkillLocation[],
    location: SkillLocation,
  ): Promise<SkillLocation | undefined> {
    if (gone.length === 0) return undefined;
    const namesakes = gone.filter(({ name }) => name === location.name);
    if (namesakes.length === 1) return namesakes[0];
    const moved = movedFrom(this.root, location, gone, await this.#renamesAround(location.dir));
    if (moved) return moved;
    const [stated, ...earlier] = await Promise.all(
      [location.dir, ...gone.map(({ dir }) => this.copy.pathOf(dir))]
        .map((dir) => unlessBadInput(() => nameIn(readSkillText(dir)))),
    );
    const alike = gone.filter((_, i) => stated !== undefined && earlier[i] === stated);
    return alike.length === 1 ? alike[0] : undefined;
  }

  /** The renames in the repository or submodule that holds `dir`. */
  #renamesAround(dir: string): Promise<Rename[]> {
    const repository = repositoryAround(this.root, dir)!;
    const find = async (): Promise<Rename[]> => {
      const commit = await commitIn(this.base, repository);
      return commit ? renamesSince(repository, commit, true) : [];
    };
    if (!this.#renames.has(repository)) this.#renames.set(repository, find());
    return this.#renames.get(repository)!;
  }
}
