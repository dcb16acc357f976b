import type { Context, Script } from "node:vm";
import { CallError } from "../agents/agent.ts";
import type { Pattern, Search } from "../suites/suite.ts";
import { LIMITS } from "../support/limits.ts";
import { excerpt } from "../support/text.ts";

let sandbox: Promise<{ script: Script; context: Context }> | undefined;

/** Whether a text holds what a check looks for. */
export async function isFound({ patterns, any }: Search, text: string): Promise<boolean> {
  const found = await Promise.all(patterns.map((pattern) => matches(pattern, text)));
  return any ? found.some(Boolean) : found.every(Boolean);
}

async function matches({ literal, regex }: Pattern, text: string): Promise<boolean> {
  if (literal !== undefined && text.includes(literal)) return true;
  if (!regex) return false;
  const pattern = new RegExp(regex.source, regex.flags);
  // With no repetition or group there is nothing to backtrack into.
  if (!/[*+?{(]/.test(regex.source)) return pattern.test(text);

  // Only node:vm can stop a runaway match. It takes 15 ms to load.
  sandbox ??= import("node:vm").then((vm) => ({
    script: new vm.Script("pattern.test(text)"),
    context: vm.createContext(),
  }));
  const { script, context } = await sandbox;
  Object.assign(context, { pattern, text });
  try {
    return script.runInContext(context, { timeout: LIMITS.patternMs });
  } catch {
    throw new CallError(
      `the pattern /${excerpt(regex.source, 80)}/ ran over the limit of ${LIMITS.patternMs} ` +
        "ms on this answer. Simplify it.",
    );
  }
}
