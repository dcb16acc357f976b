import { reasonOf } from "../../../support/errors.ts";
import { entriesOf, isFile, statOf } from "../../../support/files.ts";
import { displayPath, join, resolve } from "../../../support/paths.ts";
import { defined, isObject } from "../../../support/values.ts";
import { FatalCallError } from "../../model.ts";
import type { CliCall, HomeSetUp } from "../cli.ts";
import { type CliSettings, shareLogin, userHome } from "../home.ts";

/** The settings that an isolated run keeps: the model, its address, the login and privacy. */
const KEPT = new RegExp(
  "^(model(?!_instructions_file$)(_.*)?|service_tier|oss_provider|.*_base_url|forced_.*|" +
    "cli_auth_credentials_store|analytics|shell_environment_policy|windows)$",
);
const KEPT_FEATURES = /^(respect_system_proxy|secret_auth_storage|use_legacy_landlock)$/;

/** Turns off the personal features that a throwaway home alone would not remove. */
const NOTHING_PERSONAL: CliSettings = {
  "skills.bundled.enabled": false,
  // These come with a ChatGPT account.
  "features.apps": false,
  "features.plugins": false,
  "features.hooks": false,
  // A repository above the workspace would bring its AGENTS.md.
  project_root_markers: [],
};

export type CodexSetUp = HomeSetUp & { args: string[] };

export const usersCodexHome = (): string =>
  resolve(Deno.env.get("CODEX_HOME") || join(userHome(), ".codex"));

export const throwawayCodexHome = ({ scratch }: CliCall): string => join(scratch, "codex");

/** Turns settings into `-c` arguments, which override every config file. */
export function overrides(settings: CliSettings): string[] {
  return Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${inline(value)}`]);
}

/** TOML libraries write a table only under a heading, and an argument needs it on one line. */
function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, item]) => `${inline(key)}=${inline(item)}`)}}`;
}

/** Gives codex a throwaway home with only the user's login, provider and model. */
export async function isolateCodex(call: CliCall): Promise<CodexSetUp> {
  const [own, home] = [usersCodexHome(), throwawayCodexHome(call)];
  Deno.mkdirSync(home);
  const settings = await keptSettings(own, "config.toml");
  if (usesKeyring(own, settings)) return inOwnHome(own, home, settings);

  for (const { name } of statOf(own) ? entriesOf(own) : []) {
    // Each NAME.config.toml is a profile, which the user may choose with --profile.
    if (/(^|\.)config\.toml$/.test(name)) {
      const kept = name === "config.toml" ? settings : await keptSettings(own, name);
      const lines = Object.entries(kept).map(([key, value]) => `${inline(key)}=${inline(value)}\n`);
      Deno.writeTextFileSync(join(home, name), lines.join(""), { mode: 0o600 });
    } else if ([".env", "models_cache.json"].includes(name) && isFile(join(own, name))) {
      Deno.copyFileSync(join(own, name), join(home, name));
    }
  }
  // Creating its databases makes a short trial a third slower. If their path is a file, codex runs
  // without them. It needs them only to resume a session for a follow-up.
  const databases = join(home, "databases");
  if (call.followUps.length > 0) Deno.mkdirSync(databases);
  else Deno.writeTextFileSync(databases, "");
  return {
    args: overrides(NOTHING_PERSONAL),
    env: { CODEX_HOME: home, CODEX_SQLITE_HOME: databases },
    finish: shareLogin(join(own, "auth.json"), join(home, "auth.json")),
  };
}

async function keptSettings(home: string, name: string): Promise<CliSettings> {
  const path = join(home, name);
  if (!isFile(path)) return {};
  const { parse } = await import("smol-toml");
  let all: CliSettings;
  try {
    all = parse(Deno.readTextFileSync(path));
  } catch (error) {
    // Keep only the first line of the error. The others quote the file, which may hold a key.
    const [reason] = reasonOf(error).split("\n");
    throw new FatalCallError(`Cannot read ${displayPath(path)}: ${reason}. Mend it.`);
  }
  const only = (table: unknown, keys: RegExp): CliSettings =>
    Object.fromEntries(Object.entries(table ?? {}).filter(([key]) => keys.test(key)));
  const catalog = all.model_catalog_json;
  return defined({
    ...only(all, KEPT),
    features: only(all.features, KEPT_FEATURES),
    model_catalog_json: typeof catalog === "string" && !catalog.startsWith("~")
      ? resolve(home, catalog)
      : catalog,
  });
}

function providerIn({ model_provider: name, model_providers: all }: CliSettings): unknown {
  return isObject(all) && typeof name === "string" ? all[name] : undefined;
}

function usesKeyring(own: string, settings: CliSettings): boolean {
  const provider = providerIn(settings);
  if (isObject(provider) && provider.requires_openai_auth !== true) return false;
  const store = settings.cli_auth_credentials_store;
  return store === "keyring" || store === "auto" && !isFile(join(own, "auth.json"));
}

/**
 * Isolates codex by flags, in the user's own home. A keyring stores the login under the path of
 * that home, so a throwaway home would be logged out.
 */
function inOwnHome(own: string, state: string, settings: CliSettings): CodexSetUp {
  const memory = ["AGENTS.override.md", "AGENTS.md"].map((name) => join(own, name))
    .find((path) => statOf(path)?.size);
  if (memory) {
    throw new FatalCallError(
      `codex keeps its login in a keyring, and then cannot be kept from ${displayPath(memory)}. ` +
        'Set cli_auth_credentials_store = "file" in its config.toml and run `codex login`, ' +
        "or give --no-isolate.",
    );
  }
  const provider = providerIn(settings);
  // Other users can see a process's arguments, so leave out the keys of unused providers.
  const model_providers = provider ? { [String(settings.model_provider)]: provider } : {};
  return {
    args: [
      ...["--ignore-user-config", "--ignore-rules"],
      ...overrides({ ...settings, model_providers, sqlite_home: state, log_dir: state }),
      ...overrides({ ...NOTHING_PERSONAL, "features.shell_snapshot": false }),
    ],
  };
}
