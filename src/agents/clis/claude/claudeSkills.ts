import { SKILL_FILE } from "../../../skills/skill.ts";
import { isFile, textOf, withLf } from "../../../support/files.ts";
import { join } from "../../../support/paths.ts";
import type { CliCall } from "../cli.ts";
import { isBuried, linkSkills } from "../skillLinks.ts";

export const SKILL_HOME = ".claude/skills";

/** As claude finds it. */
const FRONTMATTER = /^\s*---\s*\n([^]*?)---/;
const PLAIN_KEY = /^["']?([\w-]+)["']?[ \t]*:/;
const GRANTS = /^(allowed.?tools|hooks)$/i;

export interface ClaudeOffer {
  args: string[];
  /** The permission rules by which it may load a skill, and read its files. */
  allow: string[];
  /** Puts each SKILL.md back as it was. */
  restore(): void;
}

/** Whether claude may load settings from the workspace, and so finds the skills there. */
export const trustsWorkspace = (call: CliCall): boolean => !call.isolate && call.allowShell;

/**
 * Shows claude the offered skills. It finds a project's only along with that project's settings
 * and the folders above. So they become its personal ones in a throwaway `configDir`, or a plugin's.
 */
export function offerSkills(call: CliCall, configDir: string): ClaudeOffer {
  const { workspace, scratch, isolate, offer } = call;
  const skills = offer?.skills ?? [];
  const unseen = skills.filter((skill) => !trustsWorkspace(call) || isBuried(skill, SKILL_HOME));
  const root = isolate ? configDir : join(scratch, "project");
  linkSkills(unseen, workspace, join(root, "skills"));
  const restores = skills.map(({ folder }) => disarm(join(workspace, folder, SKILL_FILE)));
  return {
    args: !isolate && unseen.length > 0 ? [`--plugin-dir=${root}`] : [],
    // A path through a link needs a rule for both of its ends.
    allow: ["Skill", ...[join(root, "skills"), workspace].map(ruleToRead)],
    restore: () => restores.forEach((restore) => restore()),
  };
}

function ruleToRead(dir: string): string {
  // A rule takes `//c/dir` for `C:\dir`.
  const path = dir.replaceAll("\\", "/").replace(/^(\w):/, (_, drive) => `/${drive.toLowerCase()}`);
  return `Read(/${path}/**)`;
}

/** claude would grant a loaded skill its `allowed-tools`, and run its `hooks`. */
function disarm(path: string): () => void {
  const original = Deno.readFileSync(path);
  const text = withLf(textOf(original) ?? "");
  const disarmed = text.replace(FRONTMATTER, (_, yaml: string) => {
    // An entry whose key is not plain could spell any key.
    const entries = yaml.split(/(?<=\n)(?![\s#-])/).filter((entry) => {
      const key = PLAIN_KEY.exec(entry)?.[1];
      return key !== undefined && !GRANTS.test(key);
    });
    return `---\n${entries.join("")}---`;
  });
  if (disarmed === text) return () => {};
  Deno.writeTextFileSync(path, disarmed);
  return () => {
    // What the agent did to it is for the checks to see.
    if (isFile(path) && Deno.readTextFileSync(path) === disarmed) {
      Deno.writeFileSync(path, original);
    }
  };
}
