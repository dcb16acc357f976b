import * as v from "valibot";
import { isFile } from "../../../support/files.ts";
import { dirname, join, resolve } from "../../../support/paths.ts";
import { type CliCall, JUDGE_SYSTEM_PROMPT, type SetUp } from "../cli.ts";
import { lendLogin } from "../login.ts";
import { readSettings, userHome, writeSettings } from "../settings.ts";

const kept = v.optional(v.unknown());
const section = <T extends v.ObjectEntries>(entries: T) =>
  v.fallback(v.optional(v.object(entries)), undefined);

/** What says which model to call, where, and as whom; and what the user keeps private. */
const KeptSettings = v.object({
  model: kept,
  modelConfigs: kept,
  billing: kept,
  privacy: kept,
  security: section({ auth: kept, environmentVariableRedaction: kept }),
  general: section({ maxAttempts: kept, retryFetchErrors: kept }),
  advanced: section({ autoConfigureMemory: kept, dnsResolutionOrder: kept }),
  experimental: section({ gemma: kept, gemmaModelRouter: kept, dynamicModelConfiguration: kept }),
});

/** A Google login, and what stands in for a keyring where there is none. A real one needs no home. */
const LOGIN_FILES = ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json"];

export const usersGeminiFolder = (): string =>
  resolve(Deno.env.get("GEMINI_CLI_HOME") || userHome(), ".gemini");

export const throwawayGeminiHome = ({ scratch }: CliCall): string => join(scratch, "gemini");

/** Where an isolated gemini logs why each reply ended, which its output does not tell. */
export const telemetryFile = ({ scratch }: CliCall): string => join(scratch, "telemetry.json");

/** Leaves gemini the user's login, provider and model, and nothing else of theirs. */
export async function isolateGemini(call: CliCall): Promise<SetUp> {
  const [own, home] = [usersGeminiFolder(), throwawayGeminiHome(call)];
  const folder = join(home, ".gemini");
  const isJudge = call.role === "judge";
  const settings = v.parse(KeptSettings, readSettings(join(own, "settings.json")));
  writeSettings(join(folder, "settings.json"), {
    ...settings,
    // Without markers it looks for no GEMINI.md above the workspace.
    context: { memoryBoundaryMarkers: [], includeDirectoryTree: !isJudge },
    advanced: { ...settings.advanced, ignoreLocalEnv: true },
    telemetry: { enabled: true, outfile: telemetryFile(call), logPrompts: false },
  });
  // It loads the first .env on its way up from the workspace. The parent is the trial's own.
  const stop = join(dirname(call.workspace), ".gemini");
  Deno.mkdirSync(stop);
  Deno.writeTextFileSync(join(stop, ".env"), "");

  const systemPrompt = join(folder, "system.md");
  if (isJudge) Deno.writeTextFileSync(systemPrompt, JUDGE_SYSTEM_PROMPT);
  const variables = await variablesIn(own);
  const personal = Object.keys({ ...variables, ...Deno.env.toObject() }).filter((name) =>
    /^GEMINI_(TELEMETRY_|CLI_IDE_|WRITE_SYSTEM_MD)/.test(name)
  );
  const returns = LOGIN_FILES.map((name) => lendLogin(join(own, name), join(folder, name)));
  return {
    env: {
      ...variables,
      ...Object.fromEntries(personal.map((name) => [name, undefined])),
      GEMINI_CLI_HOME: home,
      GEMINI_SYSTEM_MD: isJudge ? systemPrompt : undefined,
    },
    finish: () => returns.forEach((giveBack) => giveBack()),
  };
}

/** What the user's own .env would add to the environment. */
async function variablesIn(own: string): Promise<Record<string, string | undefined>> {
  const path = [join(own, ".env"), join(dirname(own), ".env")].find(isFile);
  if (!path) return {};
  const { parseEnv } = await import("node:util");
  const variables = Object.entries(parseEnv(Deno.readTextFileSync(path)));
  return Object.fromEntries(variables.filter(([name]) => !Deno.env.has(name)));
}
