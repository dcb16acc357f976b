import { SKILL_FILE } from "../../skills/skill.ts";
import type { TreeFile } from "../../support/files.ts";
import { CLAUDE } from "./claude/definition.ts";
import type { CliDefinition } from "./cli.ts";
import { CODEX } from "./codex/definition.ts";
import { COPILOT } from "./copilot/definition.ts";
import { GEMINI } from "./gemini/definition.ts";
import { OPENCODE } from "./opencode/definition.ts";

/** Every agent CLI, under the name of its program. `--agent` takes the same name. */
export const CLIS = {
  claude: CLAUDE,
  codex: CODEX,
  copilot: COPILOT,
  gemini: GEMINI,
  opencode: OPENCODE,
} satisfies Record<string, CliDefinition>;

export type CliName = keyof typeof CLIS;

export const CLI_NAMES = Object.keys(CLIS) as CliName[];

/** Every CLI runs git, and these files can make git run a command. */
const GIT_SETTINGS = /^\.git\/(config|hooks\/.*)$/i;

/** Whether a file in a workspace would configure some agent CLI, and so could run a command. */
export function configuresAgent({ path }: Pick<TreeFile, "path">): boolean {
  return GIT_SETTINGS.test(path) || Object.values(CLIS).some((cli) => cli.settingsFiles.test(path));
}

/** Whether some agent CLI would take a file of this name for instructions. */
export function instructsAgent(fileName: string): boolean {
  return [SKILL_FILE, ...Object.values(CLIS).flatMap((cli) => cli.instructionFiles)]
    .some((name) => name.toLowerCase() === fileName.toLowerCase());
}
