import { reasonOf } from "../../../support/errors.ts";
import { entriesOf, isFile, statOf } from "../../../support/files.ts";
import { displayPath, join, resolve } from "../../../support/paths.ts";
import { defined, isObject } from "../../../support/values.ts";
import { FatalCallError } from "../../errors.ts";
import type { CliCall, SetUp } from "../cli.ts";
import { lendLogin } from "../login.ts";
import { type Settings, userHome } from "../settings.ts";

/** What says which model to call, where, and as whom; and what the user keeps private. */
const KEPT = new RegExp(
  "^(model(?!_instructions_file$)(_.*)?|service_tier|oss_provider|.*_base_url|forced_.*|" +
    "cli_auth_credentials_store|analytics|shell_environment_policy|windows)$",
);
const KEPT_FEATURES = /^(respect_system_proxy|secret_auth_storage|use_legacy_landlock)$/;

/** What is personal, and yet does not come from codex's home. */
const NOTHING_PERSONAL: Settings = {
  "skills.bundled.enabled": false,
  // These come with a ChatGPT account.
  "features.apps": false,
  "features.plugins": false,
  "features.hooks": false,
  // A repository above the workspace would bring its AGENTS.md.
  project_root_markers: [],
};

export type CodexSetUp = SetUp & { args: string[] };

export const usersCodexHome = (): string =>
  resolve(Deno.env.get("CODEX_HOME") || join(userHome(), ".codex"));

export const throwawayCodexHome = ({ scratch }: CliCall): string => join(scratch, "codex");

/** Settings as arguments, which go above any file. */
export function overrides(settings: Settings): string[] {
  return Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${inline(value)}`]);
}

/** TOML libraries write a table only under a heading, and an argument needs it on one line. */
function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, item]) => `${inline(key)}=${inline(item)}`)}}`;
}

/** Leaves codex the user's login, provider and model, and nothing else of theirs. */
export async function isolateCodex(call: CliCall): Promise<CodexSetUp> {
  const [own, home] = [usersCodexHome(), throwawayCodexHome(call)];
  Deno.mkdirSync(home);
  const settings = await keptSettings(own, "config.toml");
  if (usesKeyring(own, settings)) return inOwnHome(own, home, settings);

  for (const { name } of statOf(own) ? entriesOf(own) : []) {
    // The others are what --profile chooses from.
    if (/(^|\.)config\.toml$/.test(name)) {
      const kept = name === "config.toml" ? settings : await keptSettings(own, name);
      const lines = Object.entries(kept).map(([key, value]) => `${inline(key)}=${inline(value)}\n`);
      Deno.writeTextFileSync(join(home, name), lines.join(""), { mode: 0o600 });
    } else if ([".env", "models_cache.json"].includes(name) && isFile(join(own, name))) {
      Deno.copyFileSync(join(own, name), join(home, name));
    }
  }
  // Making its databases anew adds a third to a short trial. Given a file, it does without them.
  // It needs them to resume.
  const databases = join(home, "databases");
  if (call.followUps.length > 0) Deno.mkdirSync(databases);
  else Deno.writeTextFileSync(databases, "");
  return {
    args: overrides(NOTHING_PERSONAL),
    env: { CODEX_HOME: home, CODEX_SQLITE_HOME: databases },
    finish: lendLogin(join(own, "auth.json"), join(home, "auth.json")),
  };
}

async function keptSettings(home: string, name: string): Promise<Settings> {
  const path = join(home, name);
  if (!isFile(path)) return {};
  const { parse } = await import("smol-toml");
  let all: Settings;
  try {
    all = parse(Deno.readTextFileSync(path));
  } catch (error) {
    // The later lines quote the file, which may hold a key.
    const [reason] = reasonOf(error).split("\n");
    throw new FatalCallError(`Cannot read ${displayPath(path)}: ${reason}. Mend it.`);
  }
  const only = (table: unknown, keys: RegExp): Settings =>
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

function providerIn({ model_provider: name, model_providers: all }: Settings): unknown {
  return isObject(all) && typeof name === "string" ? all[name] : undefined;
}

function usesKeyring(own: string, settings: Settings): boolean {
  const provider = providerIn(settings);
  if (isObject(provider) && provider.requires_openai_auth !== true) return false;
  const store = settings.cli_auth_credentials_store;
  return store === "keyring" || store === "auto" && !isFile(join(own, "auth.json"));
}

/** A keyring files the login under the path of codex's home, so no other home can use it. */
function inOwnHome(own: string, state: string, settings: Settings): CodexSetUp {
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
  // Arguments can be seen by others, so the keys of other providers stay out of them.
  const model_providers = provider ? { [String(settings.model_provider)]: provider } : {};
  return {
    args: [
      ...["--ignore-user-config", "--ignore-rules"],
      ...overrides({ ...settings, model_providers, sqlite_home: state, log_dir: state }),
      ...overrides({ ...NOTHING_PERSONAL, "features.shell_snapshot": false }),
    ],
  };
}
