import { InputError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";
import { type Choice, kindCount } from "./choice.ts";
import { PROVIDER_NAMES } from "./names.ts";

/** `prefix` goes in front of the flags that an error names. */
export function checkChoice(choice: Choice, prefix: string, ifNone: string, how?: string): void {
  const kinds = `${prefix}provider NAME with ${prefix}model MODEL, ` +
    `${prefix}agent claude|codex|gemini|opencode, or ${prefix}command CMD`;
  const chosen = kindCount(choice);
  const problem = [
    chosen > 1 && `Choose only one of ${kinds}.`,
    choice.baseUrl !== undefined && !choice.provider &&
    `${prefix}base-url goes with ${prefix}provider. Add that, or drop it.`,
    choice.cliArgs && !choice.cli &&
    `${prefix}agent-arg goes with ${prefix}agent. Add that, or drop it.`,
    choice.command !== undefined && choice.model &&
    `${prefix}model does not apply to ${prefix}command. Put the model in the command itself.`,
    chosen === 0 && `${ifNone}. ${how ?? `Give ${kinds}, or set one in .agenthood/config.json`}.`,
    // The config is agenthood's too, which may know providers that we do not.
    choice.provider && !PROVIDER_NAMES.includes(choice.provider) &&
    `The provider ${quoted(choice.provider)} in .agenthood/config.json is unknown. ` +
      `Use one of: ${PROVIDER_NAMES.join(", ")}.`,
  ].find(Boolean);
  if (problem) throw new InputError(problem);
}
