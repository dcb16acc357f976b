import { entriesOf, statOf } from "../support/files.ts";
import { isSubmodule } from "../support/git.ts";
import { basename, isInside, join } from "../support/paths.ts";
import { nameIn } from "./frontmatter.ts";
import { holdsSkill, readSkillText } from "./skill.ts";

/** Where in its dot-folder any agent keeps skills. The rest is settings and caches. */
const HOME = /^(skills?|plugins|extensions)$/;
const SEARCHED_WHOLE = [".agents", ".claude"];
const INSTALLED = ["node_modules", "site-packages", ".git"];
const OWN_WORKSPACE = /^skilltrack-[0-9a-f]{8,}$/;

/** Whether a folder is where skill-creator keeps a skill's trials, and old copies of it. */
function isCreatorWorkspace(dir: string): boolean {
  const original = dir.replace(/-workspace$/, "");
  if (original === dir) return false;
  // A skill or a plugin can be called google-workspace.
  if (holdsSkill(dir)) {
    return holdsSkill(original) && nameIn(readSkillText(dir)) === basename(original);
  }
  return holdsSkill(original) ||
    entriesOf(dir).some(({ name }) => /^(iteration-\d+|skill-snapshot)/.test(name));
}

/**
 * The folders at or below `top` that hold a skill, each once, with symlinks resolved.
 * The search ends at the first that `isLast`.
 */
export function skillFoldersIn(top: string, isLast?: (dir: string) => boolean): string[] {
  let isDone = false;
  const found = new Set<string>();
  const searched = new Set<string>();

  function search(dir: string, onlyHomes: boolean): void {
    if (searched.has(dir)) return;
    searched.add(dir);
    const entries = entriesOf(dir);
    // A folder with its own .git is another project or a worktree, unless it is a submodule.
    if (dir !== top && entries.some(({ name }) => name === ".git") && !isSubmodule(dir)) return;
    for (const { name, isFile, isDirectory, isSymlink } of entries) {
      if (isDone) return;
      if (isFile || INSTALLED.includes(name) || (onlyHomes && !HOME.test(name))) continue;
      const path = join(dir, name);
      if (!isDirectory && !statOf(path)?.isDirectory) continue;
      const isDotFolder = name.startsWith(".") && !SEARCHED_WHOLE.includes(name) &&
        !HOME.test(basename(dir));
      if (OWN_WORKSPACE.test(name) || isCreatorWorkspace(path)) continue;
      const real = isSymlink ? Deno.realPathSync(path) : path;
      if (!isDotFolder && holdsSkill(real)) {
        found.add(real);
        isDone = isLast?.(real) ?? false;
      }
      // Skills below evals/ are fixtures.
      if (name === "evals") continue;
      if (!isSymlink || (HOME.test(name) && isInside(top, real))) search(real, isDotFolder);
    }
  }

  if (holdsSkill(top)) found.add(top);
  search(top, false);
  return [...found];
}
