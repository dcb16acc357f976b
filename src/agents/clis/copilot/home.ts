import { pick } from "@std/collections/pick";
import { statOf } from "../../../support/files.ts";
import { join, resolve } from "../../../support/paths.ts";
import type { CliCall, Launch } from "../cli.ts";
import { readSettings, userHome, writeSettings } from "../home.ts";

/** The settings that choose the model and say how to reach it. */
const PROVIDER_SETTINGS = [
  "model",
  "effortLevel",
  "contextTier",
  "autoTier",
  "proxyUrl",
  "proxyKerberosServicePrincipal",
];
/**
 * The keys of config.json that hold the login. The tokens are there only if there is no keyring.
 */
const LOGIN_STATE = ["lastLoggedInUser", "loggedInUsers", "copilotTokens"];
/** The variables that bring in more skills or instructions, or that trust the workspace's hooks. */
const PERSONAL_VARIABLE =
  /^(COPILOT_(SKILLS|CUSTOM_INSTRUCTIONS)_DIRS$|GITHUB_COPILOT_PROMPT_MODE_)/;

const sessionIds = new WeakMap<CliCall, string>();

/**
 * copilot prints its session's id only as it exits, too late for a trigger trial. So we pick it.
 */
export function sessionIdOf(call: CliCall): string {
  if (!sessionIds.has(call)) sessionIds.set(call, crypto.randomUUID());
  return sessionIds.get(call)!;
}

const usersHome = (): string =>
  resolve(Deno.env.get("COPILOT_HOME") || join(userHome(), ".copilot"));

const throwawayHome = ({ scratch }: CliCall): string => join(scratch, "copilot");

/** The file in which copilot saves the conversation, with the usage of each reply. */
export function savedEventsFile(call: CliCall): string {
  const home = call.isolate ? throwawayHome(call) : usersHome();
  return join(home, "session-state", sessionIdOf(call), "events.jsonl");
}

/**
 * Gives copilot a throwaway home with only the user's login and model. Its cache folder is not
 * replaced, because copilot unpacks 237 MB of its own code there.
 */
export function isolateCopilot(call: CliCall): Launch["env"] {
  const [own, home] = [usersHome(), throwawayHome(call)];
  const settings = readSettings(join(own, "settings.json"));
  writeSettings(join(home, "settings.json"), {
    ...pick(settings, PROVIDER_SETTINGS),
    disableAllHooks: true,
  });
  const state = readSettings(join(own, "config.json"));
  writeSettings(join(home, "config.json"), pick(state, LOGIN_STATE));
  makeEmptyRepository(call.workspace);
  const personal = Object.keys(Deno.env.toObject()).filter((name) => PERSONAL_VARIABLE.test(name));
  return { ...Object.fromEntries(personal.map((name) => [name, undefined])), COPILOT_HOME: home };
}

/** copilot lists the skills of every folder above the workspace, up to the root of a repository. */
function makeEmptyRepository(dir: string): void {
  // The task may have brought a repository of its own.
  if (statOf(join(dir, ".git"))) return;
  for (const name of ["objects", "refs"]) {
    Deno.mkdirSync(join(dir, ".git", name), { recursive: true });
  }
  Deno.writeTextFileSync(join(dir, ".git/HEAD"), "ref: refs/heads/main\n");
}
