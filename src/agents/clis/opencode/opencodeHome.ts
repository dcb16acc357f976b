import { deepMerge } from "@std/collections/deep-merge";
import { pick } from "@std/collections/pick";
import { isFile } from "../../../support/files.ts";
import { dirname, join, resolve } from "../../../support/paths.ts";
import type { SetUp } from "../cli.ts";
import { lendLogin } from "../login.ts";
import {
  parseSettings,
  readSettings,
  type Settings,
  userHome,
  writeSettings,
} from "../settings.ts";

/** The settings that say which model to call, where, and as whom. */
const PROVIDER_SETTINGS = ["provider", "model", "enabled_providers", "disabled_providers"];
const DATABASE = "opencode.db";
const LOGIN = "auth.json";

function userFolder(variable: string, usual: string): string {
  return join(Deno.env.get(variable) || join(userHome(), usual), "opencode");
}

const dataFolder = (): string => userFolder("XDG_DATA_HOME", ".local/share");

export function mergeSettings(...layers: Settings[]): Settings {
  return layers.reduce((all, layer) => deepMerge(all, layer, { arrays: "replace" }), {});
}

/** The config that the user gives in the environment. */
export function inlineConfig(): Settings {
  const variable = "OPENCODE_CONFIG_CONTENT";
  return parseSettings(variable, () => Deno.env.get(variable) ?? "");
}

/** A config file, in which `{file:./key}` still names a file beside it. */
function readConfig(path: string): Settings {
  const anchor = (_key: string, value: unknown): unknown =>
    typeof value === "string"
      ? value.replace(/(?<=\{file:)(?!~\/)[^}]+/g, (file) => resolve(dirname(path), file))
      : value;
  return JSON.parse(JSON.stringify(readSettings(path), anchor));
}

/** The user's config, merged in opencode's own order. */
function userConfig(): Settings {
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

/** Trials that race to create the user's database fail, so until then each has its own. */
export function personalSetUp(scratch: string): SetUp {
  const exists = Deno.env.has("OPENCODE_DB") || isFile(join(dataFolder(), DATABASE));
  return { env: exists ? {} : { OPENCODE_DB: join(scratch, DATABASE) } };
}

/** Throwaway folders with the user's providers and login. HOME stays, for a cloud's credentials. */
export function isolatedSetUp(scratch: string): SetUp {
  const [config, data, state] = ["config", "data", "state"].map((name) => join(scratch, name));
  writeSettings(join(config, "opencode/opencode.json"), pick(userConfig(), PROVIDER_SETTINGS));
  // The model last chosen, which is the default.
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
    // Where it looks for ~/.opencode.
    OPENCODE_TEST_HOME: scratch,
    OPENCODE_DISABLE_CLAUDE_CODE: "1",
    OPENCODE_DISABLE_EXTERNAL_SKILLS: "1",
  };
  return { env, finish: lendLogin(join(dataFolder(), LOGIN), join(data, "opencode", LOGIN)) };
}
