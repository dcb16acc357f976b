import type { Run } from "../evals/run.ts";
import type { HistoryContents } from "../evals/runHistory.ts";
import { type Naming, runOf } from "../importers/merge.ts";
import type { ImportedFile } from "../importers/read.ts";
import { lookUpSkill } from "../skills/find.ts";
import { readVersion } from "../skills/read.ts";
import { NO_VERSION } from "../skills/skill.ts";
import { memberName } from "../store/histories.ts";
import { statOf } from "../support/files.ts";
import { sum } from "../support/numbers.ts";
import { counted } from "../support/text.ts";
import { concludeByRule, standalone } from "./byRule.ts";
import type { Result } from "./result.ts";
import type { Session } from "./session.ts";

/** Records another harness's results. No trial can be run, so the rule decides. */
export async function recordImported(
  session: Session,
  target: string,
  files: ImportedFile[],
  naming: Naming,
): Promise<Result> {
  const { project } = session;
  const dir = lookUpSkill(project.root, target)?.dir;
  const run = await runOf(files, {
    member: memberName(project, target),
    version: dir ? readVersion(dir) : NO_VERSION,
  }, naming);
  const skipped = sum(files.map((file) => file.skipped ?? 0));
  if (skipped > 0) {
    session.say("note", `Left out of the pass rate: ${counted(skipped, "skipped test")}.`);
  }
  const completed = standalone(session, target, run);

  return concludeByRule({
    ...completed,
    run: {
      ...JSON.parse(session.secrets.redactedJson(run)),
      // Our own labels hold no key, but another harness's can be a URL with one.
      agent: run.agent && session.secrets.redact(run.agent),
      runId: idFor(run, files, completed.history),
    },
  });
}

/**
 * The same results are the same run, unless they were written anew after other
 * results were recorded: a harness that keeps no times can repeat itself.
 */
function idFor({ runId, suiteName }: Run, files: ImportedFile[], history: HistoryContents): string {
  const runs = history.runs.filter((run) => run.suiteName === suiteName);
  const twin = runs.findLast((run) => run.runId?.startsWith(runId));
  if (!twin) return runId;
  const isRewritten = files.some(({ path }) =>
    Number(statOf(path)?.mtime) > Date.parse(twin.timestamp)
  );
  return isRewritten && twin !== runs.at(-1) ? `${runId}-${runs.length + 1}` : twin.runId!;
}
