import { pick } from "@std/collections/pick";
import { join } from "../../../support/paths.ts";
import { type Cli, type CliCall, givesFlag, JUDGE_SYSTEM_PROMPT, type Launch } from "../cli.ts";
import { readSettings, type Settings, userHome, writeSettings } from "../settings.ts";
import { claudeReader } from "./claudeReader.ts";
import { offerSkills, SKILL_HOME, trustsWorkspace } from "./claudeSkills.ts";

const MODE_FLAGS = ["--permission-mode", "--dangerously-skip-permissions"];
const PERMISSION_FLAGS = [...MODE_FLAGS, "--allowedTools", "--allowed-tools"];
const SHELL_TOOLS = ["Bash", "PowerShell"];

/** The settings that say which model to call, where, and as whom. */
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
/** The same in .claude.json, which also lists MCP servers. */
const ACCOUNT_STATE = ["primaryApiKey", "customApiKeyResponses", "oauthAccount", "userID", "env"];

/** An offer rules out `--safe-mode`, which hides every skill. These do the rest of its work. */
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

/** A throwaway config folder. `--safe-mode` alone keeps the user's permissions and language. */
function isolatedEnv(dir: string): Launch["env"] {
  const custom = Deno.env.get("CLAUDE_CONFIG_DIR");
  const settings = readSettings(join(custom || join(userHome(), ".claude"), "settings.json"));
  const state = readSettings(join(custom || userHome(), ".claude.json"));
  writeSettings(join(dir, "settings.json"), pick(settings, PROVIDER_SETTINGS));
  writeSettings(join(dir, ".claude.json"), pick(state, ACCOUNT_STATE));
  return {
    CLAUDE_CONFIG_DIR: dir,
    // The login is never copied: claude reads, locks and refreshes it where the user keeps it.
    // Empty means the usual place.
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
  const usersOwn = call.allowShell || givesFlag(call, PERMISSION_FLAGS);
  // A rule to ask outranks the user's rules to allow, and there is nobody to answer.
  const ask = call.isolate || usersOwn ? undefined : SHELL_TOOLS;
  const settings: Settings = {
    permissions: { ask, allow },
    ...call.offer && !usersOwn && { disableSkillShellExecution: true },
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
      // It takes a leading slash for a command, even with commands disabled.
      stdin: prompt.replace(/^(?=\s*\/)/, "Task: "),
    }),
    finish: offered?.restore,
    env: {
      // With this set, it takes itself for a nested run and refuses to start.
      CLAUDECODE: undefined,
      CLAUDE_CODE_DISABLE_FILE_MENTIONS: "1",
      CLAUDE_CODE_TMPDIR: join(call.scratch, "tmp"),
      ...call.isolate ? isolatedEnv(configDir) : {},
      ...call.isolate && offered ? ONLY_SKILLS.env : {},
    },
  };
}

export const CLAUDE: Cli = {
  skillHome: SKILL_HOME,
  permissionFlags: PERMISSION_FLAGS,
  launch,
  reader: claudeReader,
};
