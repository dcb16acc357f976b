// A config comes with a repository, so a stranger may have written it. Before it can run a program
// or say where a key is sent, the user has to consent.
import { type AgentChoice, judgeChoice } from "../agents/choice.ts";
import { PROVIDER_NAMES, routeOf } from "../agents/models/providers.ts";
import { type Flags, optionNames, OPTIONS, type RiskKind, type Role } from "../engine/options.ts";
import { printJson, stderr, stdout } from "../reports/screen.ts";
import { hidden } from "../reports/text/inert.ts";
import { Consents } from "../store/trust.ts";
import { EXIT, InputError } from "../support/errors.ts";
import { displayPath } from "../support/paths.ts";
import { agentChoice, type Config, type Invocation, judgeSettings, providersIn } from "./config.ts";

/**
 * The risks in `provider` and `providers`. A model's name there goes only over HTTP, so it is safe.
 */
const ENTRY_RISKS: Record<keyof Config["providers"][number], RiskKind> = {
  baseUrl: "address",
  name: "harmless",
  model: "harmless",
  apiKey: "harmless",
};

/** A model's name that an agent CLI cannot take for a flag, nor cmd.exe for a command. */
const PLAIN_MODEL = /^\w[\w.:/@+[\]-]*$/;

/** A value in the config that needs the user's consent. */
interface Risk {
  /** Such as `eval.command`. */
  key: string;
  value: unknown;
  /**
   * The provider or the CLI that the value is used with. If that changes, consent is asked again.
   */
  goesWith?: string;
  /** What it does, in words. */
  effect: string;
  /** Whether a run with these flags, in this environment, would act on it. */
  appliesWith(flags: Flags): boolean;
}

/** Every value in the config that could run a program, or divert a key from the environment. */
function risksIn(config: Config): Risk[] {
  return [...settingRisks(config), ...entryRisks(config)];
}

function settingRisks(config: Config): Risk[] {
  return optionNames(({ risk }) => risk && risk !== "harmless").flatMap((name): Risk[] => {
    const { risk, chooses: [role = "agent", field] = [] } = OPTIONS[name];
    const value = config.eval[name];
    if (value === undefined || (Array.isArray(value) && value.length === 0)) return [];
    if (risk === "model" && PLAIN_MODEL.test(String(value))) return [];
    const { provider, cli } = choicesOf(config, {})[role];
    const effect = {
      shell: "runs in a shell",
      program: "runs that program",
      argument: `is passed to ${cli ?? "an agent CLI"}`,
      model: "could be read as an argument by an agent CLI",
      address: keySentTo(provider),
    }[risk as Exclude<RiskKind, "harmless">];
    const appliesWith = (flags: Flags): boolean => {
      const choice = choicesOf(config, flags)[role];
      if (flags[name] !== undefined || (field && choice[field] !== value)) return false;
      if (risk === "address") return divertsKey(choice, config);
      return risk !== "model" || choice.cli !== undefined;
    };
    return [{ key: `eval.${name}`, value, goesWith: provider ?? cli, effect, appliesWith }];
  });
}

function entryRisks(config: Config): Risk[] {
  const entries = providersIn(config);
  // Only the first entry of a name gives its address.
  const firsts = PROVIDER_NAMES.flatMap((name) => entries.find((one) => one.name === name) ?? []);
  return firsts.flatMap((entry) =>
    Object.entries(entry)
      .filter(([key, value]) =>
        value !== undefined && ENTRY_RISKS[key as keyof typeof ENTRY_RISKS] !== "harmless"
      )
      .map(([key, value]) => ({
        key: `${key} of ${entry.name}`,
        value,
        effect: keySentTo(entry.name),
        appliesWith: (flags: Flags) =>
          Object.values(choicesOf(config, flags)).some((choice) =>
            choice.provider === entry.name && choice.baseUrl === undefined &&
            divertsKey(choice, config)
          ),
      }))
  );
}

function choicesOf(config: Config, flags: Flags): Record<Role, AgentChoice> {
  const agent = agentChoice(config, flags);
  return { agent, judge: judgeChoice(agent, judgeSettings(config, flags)) };
}

function divertsKey({ provider, baseUrl }: AgentChoice, config: Config): boolean {
  return provider !== undefined && PROVIDER_NAMES.includes(provider) &&
    routeOf(provider, baseUrl, providersIn(config)).divertsKey;
}

function keySentTo(provider = "the chosen provider"): string {
  return `is sent your key for ${provider}`;
}

/**
 * Returns only if the user consents to all that the config would have this run do.
 * `isOld` says that the config is the one at the merge base.
 */
export async function requireConsent(
  { project, config, flags }: Pick<Invocation, "project" | "config" | "flags">,
  isOld = false,
): Promise<void> {
  if (flags.trustConfig || Deno.env.get("SKILLTRACK_TRUST_CONFIG") === "1") return;
  const risks = risksIn(config).filter((risk) => risk.appliesWith(flags));
  if (risks.length === 0) return;
  const consents = await Consents.of(project.root);
  const given = await Promise.all(risks.map((risk) => consents.has(subjectOf(risk))));
  const wanted = risks.filter((_, index) => !given[index]);
  if (wanted.length === 0) return;

  const path = displayPath(project.configPath) + (isOld ? " at the merge base" : "");
  stderr.print([`In ${path}:`, ...wanted.map(riskLine)]);
  if (flags.json || !(Deno.stdin.isTerminal() && stdout.isTerminal && stderr.isTerminal)) {
    throw new InputError(
      `${path} needs your consent for ${wanted.map(({ key }) => key).join(", ")}. ` +
        `If you trust it, run "skilltrack trust"${isOld ? " with that commit checked out" : ""}. ` +
        "For one run give --trust-config, or in CI set SKILLTRACK_TRUST_CONFIG=1.",
    );
  }
  if (!confirm("Trust these values in this project?")) {
    throw new InputError(
      isOld
        ? `You did not trust ${path}. Choose the agent with flags.`
        : "Nothing was run. Remove those values, or override them with flags.",
    );
  }
  await grant(consents, wanted);
}

async function grant(consents: Consents, risks: Risk[]): Promise<void> {
  for (const risk of risks) await consents.add(subjectOf(risk));
}

/** The value is never cut short, since its end may be what matters. */
function riskLine({ key, value, effect }: Risk): string {
  const text = JSON.stringify(value);
  // A hostile config could list a part of its own command as an API key, so that we would hide it.
  const caution = hidden.redact(text) === text ? "" : " (part is hidden: read it in the file)";
  return `  ${key}: ${text} ${effect}${caution}`;
}

function subjectOf({ key, value, goesWith }: Risk): unknown[] {
  return [key, value, goesWith ?? ""];
}

/** `skilltrack trust`. */
export async function trustCommand({ project, config, flags }: Invocation): Promise<number> {
  const consents = await Consents.of(project.root);
  const risks = flags.revoke ? [] : risksIn(config);
  if (flags.revoke) consents.clear();
  await grant(consents, risks);

  const path = displayPath(project.configPath);
  if (flags.json) printJson({ trusted: risks.map(({ key, value }) => ({ key, value })) });
  else if (flags.revoke) stdout.print([`Nothing in ${path} is trusted now.`]);
  else if (risks.length === 0) stdout.print([`Nothing in ${path} needs consent.`]);
  else stdout.print([`Trusted in ${path}:`, ...risks.map(riskLine)]);
  return EXIT.pass;
}
