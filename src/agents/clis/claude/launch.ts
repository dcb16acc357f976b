import { pick } from "@std/collections/pick";
import { SKILL_FILE } from "../../../skills/skill.ts";
import { isFile, textOf, withLf } from "../../../support/files.ts";
import { join } from "../../../support/paths.ts";
import {
  type CliAdapter,
  type CliCall,
  givesFlag,
  JUDGE_SYSTEM_PROMPT,
  type Launch,
} from "../cli.ts";
import {
  type CliSettings,
  isNested,
  linkSkills,
  readSettings,
  userHome,
  writeSettings,
} from "../home.ts";
import { claudeReader } from "./reader.ts";

const SKILL_HOME = ".claude/skills";
const MODE_FLAGS = ["--permission-mode", "--dangerously-skip-permissions"];
const PERMISSION_FLAGS = [...MODE_FLAGS, "--allowedTools", "--allowed-tools"];
const SHELL_TOOLS = ["Bash", "PowerShell"];

/** The settings that choose the model, its address and the login. */
const PROVIDER_SETTINGS = [
  "apiKeyHelper",
  "awsAuthRefresh",
  "awsCredentialExport",
  "gcpAuthRefresh",
  "proxyAuthHelper",
  "forceLoginMethod",
  "forceLoginOrgUUID",
  "env",
  "model",
  "modelOverrides",
  "effortLevel",
  "alwaysThinkingEnabled",
];
/** The keys of .claude.json that hold the login. The rest is left out: it lists MCP servers. */
const ACCOUNT_STATE = ["primaryApiKey", "customApiKeyResponses", "oauthAccount", "userID", "env"];

/**
 * `--safe-mode` hides every skill, so a trial that offers skills cannot use it. These settings turn
 * off everything else that it would have turned off.
 */
const ONLY_SKILLS = {
  settings: { disableAllHooks: true, syncClaudeAiSkills: false, syncClaudeAiPlugins: false },
  env: {
    CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1",
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
    CLAUDE_CODE_DISABLE_BUNDLED_SKILLS: "1",
    CLAUDE_CODE_PLUGIN_DIRS: undefined,
    CLAUDE_CODE_PLUGIN_SEED_DIR: undefined,
  },
};

/**
 * Makes a throwaway config folder. With `--safe-mode` alone, claude would still use the user's
 * permissions and language.
 */
function isolatedEnv(dir: string): Launch["env"] {
  const custom = Deno.env.get("CLAUDE_CONFIG_DIR");
  const settings = readSettings(join(custom || join(userHome(), ".claude"), "settings.json"));
  const state = readSettings(join(custom || userHome(), ".claude.json"));
  writeSettings(join(dir, "settings.json"), pick(settings, PROVIDER_SETTINGS));
  writeSettings(join(dir, ".claude.json"), pick(state, ACCOUNT_STATE));
  return {
    CLAUDE_CONFIG_DIR: dir,
    // The login is never copied: claude reads, locks and refreshes it where the user keeps it. An
    // empty value means claude's default folder.
    CLAUDE_SECURESTORAGE_CONFIG_DIR: Deno.env.get("CLAUDE_SECURESTORAGE_CONFIG_DIR") ?? custom ??
      "",
  };
}

function permissionArgs(call: CliCall): string[] {
  if (call.role === "judge") return ["--tools=", "--system-prompt", JUDGE_SYSTEM_PROMPT];
  if (givesFlag(call, MODE_FLAGS)) return [];
  const args = ["--permission-mode", "acceptEdits"];
  return call.allowShell ? [...args, `--allowedTools=${SHELL_TOOLS}`] : args;
}

function settingsArgs(call: CliCall, allow?: string[]): string[] {
  const isShellUpToUser = call.allowShell || givesFlag(call, PERMISSION_FLAGS);
  // An "ask" rule wins over the user's "allow" rules. Nobody can answer, so the call is denied.
  const ask = call.isolate || isShellUpToUser ? undefined : SHELL_TOOLS;
  const settings: CliSettings = {
    permissions: { ask, allow },
    ...call.offer && !isShellUpToUser && { disableSkillShellExecution: true },
    ...call.offer && call.isolate && ONLY_SKILLS.settings,
  };
  return ask || allow ? ["--settings", JSON.stringify(settings)] : [];
}

function launch(call: CliCall): Launch {
  const configDir = join(call.scratch, "claude");
  const offered = call.offer && offerSkills(call, configDir);
  const args = [
    ...["-p", "--output-format", "stream-json", "--verbose"],
    ...call.followUps.length > 0 ? [] : ["--no-session-persistence"],
    ...call.model ? ["--model", call.model] : [],
    ...call.isolate && !offered ? ["--safe-mode"] : [],
    ...call.isolate ? ["--strict-mcp-config"] : [],
    // A task's attachments may hold settings, and a skill may hold hooks. Both run commands.
    ...trustsWorkspace(call) ? [] : ["--setting-sources=user"],
    ...offered?.args ?? [],
    ...permissionArgs(call),
    ...settingsArgs(call, offered?.allow),
  ];
  return {
    run: (prompt, session) => ({
      args: [...args, ...session ? [`--resume=${session}`] : [], ...call.extraArgs],
      // claude treats a leading slash as a command, even when commands are disabled.
      stdin: prompt.replace(/^(?=\s*\/)/, "Task: "),
    }),
    finish: offered?.restore,
    env: {
      // If this variable is set, claude thinks that it runs inside another claude, and exits.
      CLAUDECODE: undefined,
      CLAUDE_CODE_DISABLE_FILE_MENTIONS: "1",
      CLAUDE_CODE_TMPDIR: join(call.scratch, "tmp"),
      ...call.isolate ? isolatedEnv(configDir) : {},
      ...call.isolate && offered ? ONLY_SKILLS.env : {},
    },
  };
}

export const CLAUDE_ADAPTER: CliAdapter = {
  skillHome: SKILL_HOME,
  permissionFlags: PERMISSION_FLAGS,
  launch,
  reader: claudeReader,
};

/** Matches the frontmatter of a SKILL.md in the same way as claude does. */
const FRONTMATTER = /^\s*---\s*\n([^]*?)---/;
const PLAIN_KEY = /^["']?([\w-]+)["']?[ \t]*:/;
const GRANTS = /^(allowed.?tools|hooks)$/i;

export interface ClaudeOffer {
  args: string[];
  /** The permission rules that let claude load a skill and read the skill's files. */
  allow: string[];
  /** Puts each SKILL.md back as it was. */
  restore(): void;
}

/** Whether claude may load settings from the workspace, and so finds the skills there. */
const trustsWorkspace = (call: CliCall): boolean => !call.isolate && call.allowShell;

/**
 * Shows claude the offered skills. claude finds a project's skills only if it also loads that
 * project's settings and the folders above it. So the skills are linked in as personal skills in
 * the throwaway `configDir`, or as a plugin when the run is not isolated.
 */
export function offerSkills(call: CliCall, configDir: string): ClaudeOffer {
  const { workspace, scratch, isolate, offer } = call;
  const skills = offer?.skills ?? [];
  const unseen = skills.filter((skill) => !trustsWorkspace(call) || isNested(skill, SKILL_HOME));
  const root = isolate ? configDir : join(scratch, "project");
  linkSkills(unseen, workspace, join(root, "skills"));
  const restores = skills.map(({ folder }) => removeGrants(join(workspace, folder, SKILL_FILE)));
  return {
    args: !isolate && unseen.length > 0 ? [`--plugin-dir=${root}`] : [],
    // To read through a symlink, claude needs one rule for the link and one for its target.
    allow: ["Skill", ...[join(root, "skills"), workspace].map(ruleToRead)],
    restore: () => restores.forEach((restore) => restore()),
  };
}

function ruleToRead(dir: string): string {
  // In a rule, `C:\dir` is written `//c/dir`.
  const path = dir.replaceAll("\\", "/").replace(/^(\w):/, (_, drive) => `/${drive.toLowerCase()}`);
  return `Read(/${path}/**)`;
}

/**
 * Removes `allowed-tools` and `hooks` from a SKILL.md, because claude would grant the tools and run
 * the hooks. Returns a function that restores the file.
 */
function removeGrants(path: string): () => void {
  const original = Deno.readFileSync(path);
  const text = withLf(textOf(original) ?? "");
  const withoutGrants = text.replace(FRONTMATTER, (_, yaml: string) => {
    // YAML escapes can spell any key, so an entry whose key is not a plain word is removed too.
    const entries = yaml.split(/(?<=\n)(?![\s#-])/).filter((entry) => {
      const key = PLAIN_KEY.exec(entry)?.[1];
      return key !== undefined && !GRANTS.test(key);
    });
    return `---\n${entries.join("")}---`;
  });
  if (withoutGrants === text) return () => {};
  Deno.writeTextFileSync(path, withoutGrants);
  return () => {
    // If the agent changed the file, leave it as it is, so that the checks see the change.
    if (isFile(path) && Deno.readTextFileSync(path) === withoutGrants) {
      Deno.writeFileSync(path, original);
    }
  };
}
