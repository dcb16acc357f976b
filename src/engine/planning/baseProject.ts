import { allSkills, type SkillLocation } from "../../skills/find.ts";
import { type Copy, withCopyOf } from "../../skills/fromGit.ts";
import { nameIn } from "../../skills/frontmatter.ts";
import { readSkill } from "../../skills/read.ts";
import { holdsSkill, isSkillFile, readSkillText, type Skill } from "../../skills/skill.ts";
import { defaultSuitePaths, suitePathOf } from "../../suites/find.ts";
import { InputError, unlessBadInput } from "../../support/errors.ts";
import { statOf } from "../../support/files.ts";
import { commitIn, type MergeBase } from "../../support/mergeBase.ts";
import { basename, dirname, displayPath, isInside, join, pathFrom } from "../../support/paths.ts";
import { type Rename, renamesSince } from "../../support/renamedFiles.ts";
import { movedFrom, repositoryAround } from "./moves.ts";

/** Lends `use` the project at a merge base, which messages call `ref`. */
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

  /** The skills whose folder holds no skill today. */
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
      return allSkills(copy.pathOf(root)).map(({ name, dir }) => ({ name, dir: this.#back(dir) }))
        .filter(({ dir }) => !holdsSkill(dir));
    })();
  }

  /** Where a skill of today lay; nothing if it is new. Throws if git cannot tell. */
  async placeOf(member: SkillLocation): Promise<SkillLocation | undefined> {
    const { base, copy } = this;
    if (!isInside(base.top, member.dir)) {
      throw new InputError(
        `${displayPath(member.dir)} is not in this project's git repository. Move it in.`,
      );
    }
    await this.fetch([member.dir]);
    if (holdsSkill(copy.pathOf(member.dir))) return member;

    const place = await this.#among(await this.gone(), member);
    // A skill is not known to be new while a submodule that may have held it cannot be read.
    if (!place) await this.fetch(base.goneSubmodules);
    return place;
  }

  /** The path of a skill's suite in the copy; nothing if it had none. */
  async suiteOf(skill: SkillLocation, triggers: boolean): Promise<string | undefined> {
    const { root, copy } = this;
    const today = suitePathOf(root, skill, triggers);
    await this.fetch([skill.dir, ...defaultSuitePaths(root, skill), ...today ? [today] : []]);
    return suitePathOf(copy.pathOf(root), { ...skill, dir: copy.pathOf(skill.dir) }, triggers);
  }

  /** The skill that lay in `dir`, without the suite at `suiteInCopy`. */
  async read(dir: string, suiteInCopy: string): Promise<Skill> {
    const { pathOf, checkOut } = this.copy;
    await this.fetch([dir]);
    const skill = await readSkill(pathOf(dir), pathOf(this.root), suiteInCopy, checkOut);
    const linked = skill.linked.map((file) => ({ ...file, source: this.#back(file.source!) }));
    return { ...skill, linked };
  }

  /** An error's message, with paths as git names them. The copy is gone when the user reads it. */
  inWords({ message }: Error): string {
    return message.replaceAll(join(displayPath(this.copy.pathOf(this.base.top)), "/"), "");
  }

  #back(pathInCopy: string): string {
    const { top } = this.base;
    return join(top, pathFrom(this.copy.pathOf(top), pathInCopy));
  }

  /** Which of the skills that are gone became `member`: by its folder's name, git, or its own name. */
  async #among(gone: SkillLocation[], member: SkillLocation): Promise<SkillLocation | undefined> {
    if (gone.length === 0) return undefined;
    const namesakes = gone.filter(({ name }) => name === member.name);
    if (namesakes.length === 1) return namesakes[0];
    const moved = movedFrom(this.root, member, gone, await this.#renamesAround(member.dir));
    if (moved) return moved;
    const [stated, ...earlier] = await Promise.all(
      [member.dir, ...gone.map(({ dir }) => this.copy.pathOf(dir))]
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
