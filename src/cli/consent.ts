import { hidden } from "../reports/text/inert.ts";
import { stderr, stdout } from "../reports/screen.ts";
import { Consents } from "../store/trust.ts";
import { InputError } from "../support/errors.ts";
import { displayPath } from "../support/paths.ts";
import type { Invocation } from "./commands/invocation.ts";
import { type Risk, risksIn } from "./risks.ts";

/**
 * Returns only if the user consents to all that the config would have this run do.
 * `isOld` says that the config is the one at the merge base.
 */
export async function requireConsent(
  { project, config, flags }: Invocation,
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

export async function grant(consents: Consents, risks: Risk[]): Promise<void> {
  for (const risk of risks) await consents.add(subjectOf(risk));
}

/** The value is never cut short, since its end may be what matters. */
export function riskLine({ key, value, effect }: Risk): string {
  const text = JSON.stringify(value);
  // A config could call a part of its own command a key, to have that hidden.
  const caution = hidden.redact(text) === text ? "" : " (part is hidden: read it in the file)";
  return `  ${key}: ${text} ${effect}${caution}`;
}

function subjectOf({ key, value, goesWith }: Risk): unknown[] {
  return [key, value, goesWith ?? ""];
}
