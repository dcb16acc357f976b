import { LIMITS } from "./limits.ts";

export interface Regex {
  source: string;
  flags: string;
}

/** Whether an expression from a user matches. Nothing if it runs over the time limit. */
export async function testRegex(regex: Regex, text: string): Promise<boolean | undefined> {
  // With no repetition or group there is nothing to backtrack into.
  if (!/[*+?{(]/.test(regex.source)) return new RegExp(regex.source, regex.flags).test(text);
  return await bounded<boolean>("regex.test(text)", regex, text);
}

/** How often an expression from a user matches. Nothing if it runs over the time limit. */
export function countRegex({ source, flags }: Regex, text: string): Promise<number | undefined> {
  return bounded("text.match(regex)?.length ?? 0", { source, flags: `${flags}g` }, text);
}

async function bounded<T>(code: string, regex: Regex, text: string): Promise<T | undefined> {
  // Only node:vm can stop a runaway match. It takes 15 ms to load.
  const { runInThisContext } = await import("node:vm");
  const [source, flags, subject] = [regex.source, regex.flags, text].map((part) =>
    JSON.stringify(part)
  );
  try {
    return runInThisContext(
      `((regex, text) => ${code})(new RegExp(${source}, ${flags}), ${subject})`,
      {
        timeout: LIMITS.patternMs,
      },
    );
  } catch {
    return undefined;
  }
}
