import * as v from "valibot";
import type { Usage } from "../../../evals/trial.ts";
import { isFile } from "../../../support/files.ts";
import { dirname, join, resolve } from "../../../support/paths.ts";
import { tryJson } from "../../../support/values.ts";
import { CallError } from "../../model.ts";
import { Tokens } from "../../models/protocol.ts";
import {
  type CliCall,
  type CliLaunch,
  type HomeSetUp,
  JUDGE_SYSTEM_PROMPT,
  parseAs,
} from "../cli.ts";
import { pathsIn, readSettings, shareLogin, userHome, writeSettings } from "../home.ts";

const kept = v.optional(v.unknown());
const section = <T extends v.ObjectEntries>(entries: T) =>
  v.fallback(v.optional(v.object(entries)), undefined);

/** The settings that an isolated run keeps: the model, its address, the login and privacy. */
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

/**
 * The files of a Google login, and the file that gemini uses on a machine with no keyring. A real
 * keyring works from any home.
 */
const LOGIN_FILES = ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json"];

export const usersGeminiFolder = (): string =>
  resolve(Deno.env.get("GEMINI_CLI_HOME") || userHome(), ".gemini");

const throwawayGeminiHome = ({ scratch }: CliCall): string => join(scratch, "gemini");

/** Where an isolated gemini logs why each reply ended, which its output does not tell. */
export const telemetryFile = ({ scratch }: CliCall): string => join(scratch, "telemetry.json");

/** Gives gemini a throwaway home with only the user's login, provider and model. */
export async function isolateGemini(call: CliCall): Promise<HomeSetUp> {
  const [own, home] = [usersGeminiFolder(), throwawayGeminiHome(call)];
  const folder = join(home, ".gemini");
  const isJudge = call.role === "judge";
  const settings = v.parse(KeptSettings, readSettings(join(own, "settings.json")));
  writeSettings(join(folder, "settings.json"), {
    ...settings,
    // With no markers, gemini does not look for a GEMINI.md above the workspace.
    context: { memoryBoundaryMarkers: [], includeDirectoryTree: !isJudge },
    advanced: { ...settings.advanced, ignoreLocalEnv: true },
    telemetry: { enabled: true, outfile: telemetryFile(call), logPrompts: false },
  });
  // gemini searches upwards from the workspace and loads the first .env that it finds. An empty one
  // in the parent folder, which belongs to this trial, ends the search.
  const stop = join(dirname(call.workspace), ".gemini");
  Deno.mkdirSync(stop);
  Deno.writeTextFileSync(join(stop, ".env"), "");

  const systemPrompt = join(folder, "system.md");
  if (isJudge) Deno.writeTextFileSync(systemPrompt, JUDGE_SYSTEM_PROMPT);
  const variables = await variablesIn(own);
  const personal = Object.keys({ ...variables, ...Deno.env.toObject() }).filter((name) =>
    /^GEMINI_(TELEMETRY_|CLI_IDE_|WRITE_SYSTEM_MD)/.test(name)
  );
  const returns = LOGIN_FILES.map((name) => shareLogin(join(own, name), join(folder, name)));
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

const Reply = v.object({
  id: v.string(),
  tokens: v.object({ input: Tokens, cached: Tokens, total: Tokens }),
});

function sessionFile(call: CliCall, session: string): string | undefined {
  const folder = call.isolate ? join(throwawayGeminiHome(call), ".gemini") : usersGeminiFolder();
  return pathsIn(join(folder, "tmp")).flatMap((project) => pathsIn(join(project, "chats")))
    .find((path) => path.endsWith(`-${session.slice(0, 8)}.jsonl`));
}

/**
 * Makes gemini take a prompt as plain text. It runs a prompt that starts with `/` as a command, and
 * reads any file named after an `@`. Neither can be escaped, but earlier turns of a session are
 * left alone. So such a prompt is written into the session as an earlier turn.
 */
export function literalPrompt(call: CliCall, prompt: string, session?: string): CliLaunch {
  const args = session ? ["--resume", session] : [];
  if (!/^\s*\/|@/.test(prompt)) return { args, stdin: prompt };
  // gemini drops an earlier turn that starts like a command, so put a word in front.
  const content = [{ text: `Request:\n\n${prompt}` }];
  const timestamp = new Date().toISOString();
  const message = { id: crypto.randomUUID(), timestamp, type: "user", content };
  const stdin = "Respond to the request above.";
  if (session) {
    const saved = sessionFile(call, session);
    if (!saved) throw new CallError("gemini saved no session to continue");
    Deno.writeTextFileSync(saved, `${JSON.stringify(message)}\n`, { append: true });
    return { args, stdin };
  }
  const path = join(call.scratch, "request.json");
  const messages = [message];
  Deno.writeTextFileSync(path, JSON.stringify({ sessionId: "-", projectHash: "-", messages }));
  return { args: ["--session-file", path], stdin };
}

/** What each reply of a session used. gemini prints that only when a run ends. */
export function savedUsage(call: CliCall, session: string): Partial<Usage>[] {
  const path = sessionFile(call, session);
  const lines = path ? Deno.readTextFileSync(path).split("\n") : [];
  const replies = lines.flatMap((line) => parseAs(Reply, tryJson(line)) ?? []);
  // A reply is saved again each time it changes, so keep only the last copy.
  return [...new Map(replies.map(({ id, tokens }) => [id, tokens])).values()].map((tokens) => ({
    inputTokens: tokens.input,
    cachedTokens: tokens.cached,
    outputTokens: tokens.total - tokens.input,
  }));
}
