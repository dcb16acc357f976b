import type { EvalRunRecord, TaskOutcome } from "../../evals/record.ts";
import { outcomeOf, type Run } from "../../evals/run.ts";
import { errored } from "../../importers/imported.ts";
import { type Naming, runOf } from "../../importers/merge.ts";
import type { ImportedFile } from "../../importers/read.ts";
import { lookUpSkill } from "../../skills/find.ts";
import { readVersion } from "../../skills/read.ts";
import { NO_VERSION } from "../../skills/skill.ts";
import { memberName } from "../../store/histories.ts";
import { Lineage } from "../../store/lineage.ts";
import { InputError } from "../../support/errors.ts";
import { statOf } from "../../support/files.ts";
import { highest, sum } from "../../support/numbers.ts";
import type { Secrets } from "../../support/secrets.ts";
import { counted, listed, quoted } from "../../support/text.ts";
import { uniqueNames } from "../../support/values.ts";
import { goneFrom, isImported } from "../../verdict/gone.ts";
import { type Timeline, timelineOf } from "../../verdict/timeline.ts";
import type { Result } from "../result.ts";
import type { Session } from "../session.ts";
import { concludeByRule, standalone } from "./byRule.ts";

/** Records another harness's results. No trial can be run, so the rule decides. */
export async function recordImported(
  session: Session,
  target: string,
  files: ImportedFile[],
  naming: Naming,
): Promise<Result> {
  const { project, secrets } = session;
  const dir = lookUpSkill(project.root, target)?.dir;
  const member = memberName(project, target);
  const lineage = new Lineage(project.historyDir);
  const earlier = lineage.joined(member).runs.filter(isImported);
  const version = dir ? readVersion(dir) : NO_VERSION;
  const read = await runOf(files, { member, version }, naming, fingerprintsIn(earlier));
  const skipped = sum(files.map((file) => file.skipped ?? 0));
  if (skipped > 0) {
    session.say("note", `Left out of the pass rate: ${counted(skipped, "skipped test")}.`);
  }

  const suiteName = naming.suiteName ?? suiteNameFor(session, read, earlier);
  if (secrets.areIn(suiteName) && earlier.some((run) => run.suiteName === suiteName)) {
    throw new InputError(
      `The history of ${member} has a secret in the suite name ` +
        `${
          quoted(secrets.redact(suiteName))
        }. Revoke the secret, and replace it there with [redacted].`,
    );
  }
  const run = redacted({ ...read, suiteName }, secrets);
  const completed = standalone(session, target, run, undefined, lineage);
  const timeline = timelineOf(completed.history, run.suiteName);
  const runId = idFor(run, files, timeline);
  return concludeByRule({ ...completed, run: withGone(session, { ...run, runId }, timeline) });
}

function fingerprintsIn(runs: EvalRunRecord[]): Set<string> {
  const fingerprints = new Set<string>();
  for (const { tasks = [] } of runs) for (const task of tasks) fingerprints.add(task.fingerprint);
  return fingerprints;
}

/**
 * A file's own name for its suite can change, as when `deno test` gains a second file. Results
 * under a name that has none of their tasks stay with the suite that has most of them.
 */
function suiteNameFor(session: Session, run: Run, earlier: EvalRunRecord[]): string {
  const sharing = [...Map.groupBy(earlier, ({ suiteName }) => suiteName)].map(([name, runs]) => {
    const known = fingerprintsIn(runs);
    return { name, shared: run.tasks.filter(({ fingerprint }) => known.has(fingerprint)).length };
  }).filter(({ shared }) => shared > 0);
  const own = session.secrets.redact(run.suiteName);
  if (sharing.length === 0 || sharing.some(({ name }) => name === own)) return run.suiteName;
  const { name } = highest(sharing, ({ shared }) => shared)!;
  session.say(
    "note",
    `These results share tasks with the suite ${quoted(name)}, so they are kept with it. ` +
      "To keep them apart, give --suite-name.",
  );
  return name;
}

/** Our own labels hold no key, but another harness's can be a URL with one. */
function redacted(run: Run, secrets: Secrets): Run {
  const safe: Run = JSON.parse(secrets.redactedJson(run));
  for (const trial of safe.tasks.flatMap(({ trials }) => trials)) {
    if (trial.status !== "judged") continue;
    trial.scores = Object.fromEntries(
      Object.entries(trial.scores).map(([name, score]) => [secrets.redact(name), score]),
    );
  }
  return {
    ...safe,
    suiteName: secrets.redact(run.suiteName),
    agent: run.agent && secrets.redact(run.agent),
  };
}

/** The run with the tasks that it has lost, unjudged, if they are too many to pass over. */
function withGone(session: Session, run: Run, timeline: Timeline): Run {
  const { tasks, areTooMany } = goneFrom(run, timeline, session.settings.regressionThreshold);
  if (tasks.length === 0) return run;
  const names = listed(tasks.map(({ id }) => id));
  session.say("note", `Passed before, and now missing or skipped: ${names}.`);
  if (!areTooMany) return run;
  const trials = [errored("it passed before, and is now missing or skipped")];
  const gone = tasks.map(({ id, fingerprint }) => ({ id, fingerprint, input: "", trials }));
  const unique = uniqueNames();
  return {
    ...run,
    goneCount: gone.length,
    tasks: [...run.tasks, ...gone].map((task) => ({ ...task, id: unique(task.id) })),
  };
}

/**
 * The same results are the same run, unless they were written anew after other
 * results were recorded: a harness that keeps no times can repeat itself.
 */
function idFor({ runId, tasks }: Run, files: ImportedFile[], { runs }: Timeline): string {
  const alike = runs.filter((run) => run.runId?.startsWith(runId));
  if (alike.length === 0) return runId;
  // The id covers what the files hold, but not which eval's folder each is in.
  const results = resultsIn(tasks.map(outcomeOf));
  const twin = alike.findLast((run) => resultsIn(run.tasks ?? []) === results);
  const isRewritten = ({ timestamp }: EvalRunRecord): boolean =>
    files.some(({ path }) => Number(statOf(path)?.mtime) > Date.parse(timestamp));
  return twin && (twin === runs.at(-1) || !isRewritten(twin))
    ? twin.runId!
    : `${runId}-${runs.length + 1}`;
}

function resultsIn(tasks: readonly TaskOutcome[]): string {
  return tasks.filter(({ trials }) => trials > 0)
    .map(({ fingerprint, passes, trials }) => `${fingerprint} ${passes}/${trials}`).sort().join();
}
