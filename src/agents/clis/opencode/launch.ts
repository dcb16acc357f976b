import { deepMerge } from "@std/collections/deep-merge";
import { pick } from "@std/collections/pick";
import { isFile } from "../../../support/files.ts";
import { dirname, IS_WINDOWS, join, resolve } from "../../../support/paths.ts";
import {
  type CliAdapter,
  type CliCall,
  givesFlag,
  type HomeSetUp,
  JUDGE_SYSTEM_PROMPT,
  type Launch,
} from "../cli.ts";
import {
  type CliSettings,
  parseSettings,
  readSettings,
  shareLogin,
  userHome,
  writeSettings,
} from "../home.ts";
import { opencodeReader, RULE_DENIAL } from "./reader.ts";

const SKILL_HOME = ".agents/skills";
const PERMISSION_FLAGS = ["--auto", "--yolo", "--dangerously-skip-permissions"];

const JUDGE: CliSettings = {
  default_agent: "judge",
  agent: { judge: { mode: "primary", prompt: JUDGE_SYSTEM_PROMPT, permission: { "*": "deny" } } },
};

/**
 * Denies the shell but keeps it in the model's list of tools, so that the transcript shows which
 * command was wanted. opencode hides a tool whose last rule is `*: deny`, so a `**` rule follows
 * it. These rules miss a bare redirection, and an agent's own rules override them. So the shell is
 * also replaced by a script that refuses every command.
 */
function withoutShell(scratch: string): CliSettings {
  if (IS_WINDOWS) return { permission: { bash: "deny", external_directory: "deny" } };
  const shell = join(scratch, "bash");
  const refusal = `#!/bin/sh\necho "${RULE_DENIAL} from running commands."\nexit 126\n`;
  Deno.writeTextFileSync(shell, refusal, { mode: 0o755 });
  return { shell, permission: { bash: { "*": "deny", "**": "deny" }, external_directory: "deny" } };
}

function permissions(call: CliCall): CliSettings {
  if (call.role === "judge") return JUDGE;
  if (givesFlag(call, PERMISSION_FLAGS)) return {};
  return call.allowShell
    ? { permission: { bash: "allow", external_directory: "allow" } }
    : withoutShell(call.scratch);
}

function launch(call: CliCall): Launch {
  const config = mergeSettings(
    call.isolate ? { skills: { paths: [join(call.workspace, SKILL_HOME)] } } : inlineConfig(),
    // Without `continue_loop_on_deny`, a request for permission would end the run.
    { experimental: { continue_loop_on_deny: true }, snapshot: false },
    permissions(call),
  );
  // opencode treats the nearest git repository as its project. This marker ends its search.
  Deno.writeTextFileSync(join(dirname(call.workspace), ".git"), "");
  const { env, finish } = call.isolate ? isolatedSetUp(call.scratch) : personalSetUp(call.scratch);
  return {
    finish,
    run: (prompt, session) => ({
      args: [
        // Without a title, opencode asks the model for one, and does not count that call.
        ...["run", "--format", "json", "--title", "trial"],
        ...givesFlag(call, ["--log-level"]) ? [] : ["--log-level", "ERROR"],
        "--print-logs",
        ...call.model ? ["--model", call.model] : [],
        ...session ? ["--session", session] : [],
        ...call.extraArgs,
      ],
      stdin: prompt,
    }),
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      OPENCODE_PERMISSION: undefined,
      // A task's attachments may hold a config or a plugin, and either can run commands.
      ...call.isolate || !call.allowShell ? { OPENCODE_DISABLE_PROJECT_CONFIG: "1" } : {},
      ...env,
    },
  };
}

export const OPENCODE_ADAPTER: CliAdapter = {
  skillHome: SKILL_HOME,
  permissionFlags: PERMISSION_FLAGS,
  launch,
  reader: opencodeReader,
};

/** The settings that choose the model, its address and the login. */
const PROVIDER_SETTINGS = ["provider", "model", "enabled_providers", "disabled_providers"];
const DATABASE = "opencode.db";
const LOGIN = "auth.json";

function userFolder(variable: string, usual: string): string {
  return join(Deno.env.get(variable) || join(userHome(), usual), "opencode");
}

const dataFolder = (): string => userFolder("XDG_DATA_HOME", ".local/share");

function mergeSettings(...layers: CliSettings[]): CliSettings {
  return layers.reduce((all, layer) => deepMerge(all, layer, { arrays: "replace" }), {});
}

/** The config that the user gives in the environment. */
function inlineConfig(): CliSettings {
  const variable = "OPENCODE_CONFIG_CONTENT";
  return parseSettings(variable, () => Deno.env.get(variable) ?? "");
}

/**
 * Reads a config file. Each `{file:./key}` is made absolute, so that it works from another folder.
 */
function readConfig(path: string): CliSettings {
  const anchor = (_key: string, value: unknown): unknown =>
    typeof value === "string"
      ? value.replace(/(?<=\{file:)(?!~\/)[^}]+/g, (file) => resolve(dirname(path), file))
      : value;
  return JSON.parse(JSON.stringify(readSettings(path), anchor));
}

/** The user's config, merged in opencode's own order. */
function userConfig(): CliSettings {
  const filesIn = (dir: string | undefined): string[] =>
    dir ? [join(dir, "opencode.json"), join(dir, "opencode.jsonc")] : [];
  const global = userFolder("XDG_CONFIG_HOME", ".config");
  const files = [
    join(global, "config.json"),
    ...filesIn(global),
    Deno.env.get("OPENCODE_CONFIG") || [],
    ...filesIn(join(userHome(), ".opencode")),
    ...filesIn(Deno.env.get("OPENCODE_CONFIG_DIR")),
  ].flat();
  return mergeSettings(...files.map(readConfig), inlineConfig());
}

/**
 * Parallel trials fail if they all create the user's database. So until that database exists, each
 * trial gets its own.
 */
function personalSetUp(scratch: string): HomeSetUp {
  const exists = Deno.env.has("OPENCODE_DB") || isFile(join(dataFolder(), DATABASE));
  return { env: exists ? {} : { OPENCODE_DB: join(scratch, DATABASE) } };
}

/**
 * Makes throwaway folders with only the user's providers and login. HOME is not changed, because a
 * cloud provider's credentials are found through it.
 */
function isolatedSetUp(scratch: string): HomeSetUp {
  const [config, data, state] = ["config", "data", "state"].map((name) => join(scratch, name));
  writeSettings(join(config, "opencode/opencode.json"), pick(userConfig(), PROVIDER_SETTINGS));
  // opencode's default model is the one that the user chose last.
  const chosen = readSettings(join(userFolder("XDG_STATE_HOME", ".local/state"), "model.json"));
  writeSettings(join(state, "opencode/model.json"), chosen);
  // Without these, every trial would download the library that plugins import.
  Deno.mkdirSync(join(config, "opencode/node_modules"));
  writeSettings(join(config, "opencode/package-lock.json"), {
    packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
  });
  Deno.mkdirSync(join(data, "opencode"), { recursive: true });
  const env = {
    XDG_CONFIG_HOME: config,
    XDG_DATA_HOME: data,
    XDG_STATE_HOME: state,
    OPENCODE_CONFIG: undefined,
    OPENCODE_CONFIG_DIR: undefined,
    OPENCODE_DB: join(scratch, DATABASE),
    // opencode looks for ~/.opencode under this folder.
    OPENCODE_TEST_HOME: scratch,
    OPENCODE_DISABLE_CLAUDE_CODE: "1",
    OPENCODE_DISABLE_EXTERNAL_SKILLS: "1",
  };
  return { env, finish: shareLogin(join(dataFolder(), LOGIN), join(data, "opencode", LOGIN)) };
}
