import type { Pattern, TaskSpec } from "../evals/task.ts";
import { type Regex, testRegex } from "../support/regex.ts";

/** The expressions in these tasks' checks that match every text. */
export async function vacuousPatterns(tasks: Pick<TaskSpec, "checks">[]): Promise<string[]> {
  const regexes = tasks.flatMap(({ checks }) => checks)
    .flatMap(({ test }): Pattern[] =>
      test.kind === "match" ? [test] : "search" in test ? test.search?.patterns ?? [] : []
    )
    .flatMap(({ regex }) => regex ?? []);
  const sources: string[] = [];
  for (const regex of new Map(regexes.map((regex) => [regex.source, regex])).values()) {
    if (await matchesAnything(regex)) sources.push(regex.source);
  }
  return sources;
}

async function matchesAnything({ source, flags }: Regex): Promise<boolean> {
  // `^(?!.*TODO)` matches the empty string, and can still fail.
  if (/\(\?<?[!=]/.test(source) || !await testRegex({ source, flags }, "")) return false;
  // So can `^\d*$`. This asks for an empty match at one end of a text that is not empty.
  const atEnd = `(?:${source})(?<![^])|(?![^])(?:${source})`.replace(/\(\?<\w+>/g, "(");
  return await testRegex({ source: atEnd, flags }, "a") === true;
}
