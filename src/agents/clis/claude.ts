import { pick } from "@std/collections/pick";
import { join } from "../../support/paths.ts";
import { claudeReader } from "./claudeReader.ts";
import { type Cli, type CliCall, givesFlag, JUDGE_SYSTEM_PROMPT, type Launch } from "./cli.ts";
import { readSettings, userHome, writeSettings } from "./settings.ts";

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

/** A throwaway config folder. `--safe-mode` alone keeps the user's permissions and language. */
function isolatedEnv(scratch: string): Launch["env"] {
  const custom = Deno.env.get("CLAUDE_CONFIG_DIR");
  const settings = readSettings(join(custom || join(userHome(), ".claude"), "settings.json"));
  const state = readSettings(join(custom || userHome(), ".claude.json"));
  const dir = join(scratch, "claude");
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
  if (call.allowShell) return [...args, `--allowedTools=${SHELL_TOOLS}`];
  if (call.isolate || givesFlag(call, PERMISSION_FLAGS)) return args;
  // A rule to ask outranks the user's rules to allow, and there is nobody to answer.
  return [...args, "--settings", JSON.stringify({ permissions: { ask: SHELL_TOOLS } })];
}

function launch(call: CliCall): Launch {
  return {
    args: [
      ...["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"],
      ...call.model ? ["--model", call.model] : [],
      ...call.isolate ? ["--safe-mode", "--strict-mcp-config"] : [],
      // A task's attachments may hold settings, and a skill may hold hooks. Both run commands.
      ...call.isolate || !call.allowShell ? ["--setting-sources=user"] : [],
      ...permissionArgs(call),
      ...call.extraArgs,
    ],
    // It takes a leading slash for a command, even with commands disabled.
    stdin: call.prompt.replace(/^(?=\s*\/)/, "Task: "),
    env: {
      // With this set, it takes itself for a nested run and refuses to start.
      CLAUDECODE: undefined,
      CLAUDE_CODE_DISABLE_FILE_MENTIONS: "1",
      CLAUDE_CODE_TMPDIR: join(call.scratch, "tmp"),
      ...call.isolate ? isolatedEnv(call.scratch) : {},
    },
  };
}

export const CLAUDE: Cli = {
  skillHome: ".claude/skills",
  permissionFlags: PERMISSION_FLAGS,
  launch,
  reader: claudeReader,
};
