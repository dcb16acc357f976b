import { LIMITS } from "./limits.ts";

/** Whether an expression from a user matches. Nothing if it runs over the time limit. */
export async function testRegex(
  regex: { source: string; flags: string },
  text: string,
): Promise<boolean | undefined> {
  // With no repetition or group there is nothing to backtrack into.
  if (!/[*+?{(]/.test(regex.source)) return new RegExp(regex.source, regex.flags).test(text);

  // Only node:vm can stop a runaway match. It takes 15 ms to load.
  const { runInThisContext } = await import("node:vm");
  const [source, flags, subject] = [regex.source, regex.flags, text].map((part) =>
    JSON.stringify(part)
  );
  try {
    return runInThisContext(`new RegExp(${source}, ${flags}).test(${subject})`, {
      timeout: LIMITS.patternMs,
    });
  } catch {
    return undefined;
  }
}
