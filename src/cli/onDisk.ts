import type { Hashes } from "../evals/record.ts";
import { readSkill } from "../skills/read.ts";
import { isSuite } from "../suites/cases/folders.ts";
import { defaultSuitePaths } from "../suites/find.ts";
import { resolve } from "../support/paths.ts";
import type { Timeline } from "../verdict/timeline.ts";
import type { Invocation } from "./commands/invocation.ts";

/** What is on disk of the skill in `dir` and of a timeline's suite, as far as they are still there. */
export async function onDisk(
  { project: { root }, flags }: Invocation,
  name: string,
  dir: string | undefined,
  { runs }: Timeline,
): Promise<{ version?: Hashes; suitePath?: string }> {
  const recorded = runs.findLast((run) => run.suitePath)?.suitePath;
  const suitePath = [flags.suite, recorded && resolve(root, recorded)]
    .find((path) => path && isSuite(path)) ??
    (dir && defaultSuitePaths(root, { dir, name }).find(isSuite));
  if (!dir || !runs.some((run) => run.skillHash !== undefined)) return { suitePath };
  const skill = await readSkill(dir, root, suitePath && Deno.realPathSync(suitePath));
  return { version: { skillHash: skill.hash, versionHash: skill.versionHash }, suitePath };
}
