import { type EvalRunRecord, fingerprintsIn, type TaskOutcome } from "../evals/record.ts";
import { outcomeOf, type Run } from "../evals/run.ts";
import { UNKNOWN_SPENT } from "../evals/spent.ts";
import { errored, type ImportedFile, importedRunOf, type Naming } from "../importers/imported.ts";
import { joinOtherSides, joinShards, type ShardFile } from "../importers/shards.ts";
import { findSkill, lookUpSkill } from "../skills/find.ts";
import { readVersion } from "../skills/read.ts";
import { NO_VERSION } from "../skills/skill.ts";
import { hasTriggerName } from "../skills/withheld.ts";
import { checkOwner, HistoryFiles, skillNameOf } from "../store/histories.ts";
import { differencesBetween } from "../store/journal.ts";
import { InputError } from "../support/errors.ts";
import { statOf } from "../support/files.ts";
import { highest, sum } from "../support/numbers.ts";
import type { Secrets } from "../support/secrets.ts";
import { counted, listed, quoted } from "../support/text.ts";
import { uniqueNames } from "../support/values.ts";
import type { Membership } from "../verdict/gate/stake.ts";
import { isImported, missingTasksIn } from "../verdict/missingTasks.ts";
import { type Timeline, timelineOf } from "../verdict/series.ts";
import { convergenceFor } from "./options.ts";
import { makePlan, readEarlierResults } from "./planning/makePlan.ts";
import { withOldSides } from "./planning/oldSide.ts";
import type { Plan } from "./planning/plan.ts";
import type { Change, Result } from "./result.ts";
import { decideOn, type FinishedRun, resultOf, storeRun } from "./running/conclude.ts";
import { type PreparedRun, prepareRun } from "./running/prepare.ts";
import { announce, openJournal, runnerFor, trialSourceFor } from "./running/trials.ts";
import { hasAgent, noteOf, type Session } from "./session.ts";

/** Records another harness's results. No extra trial can be run, so the threshold decides alone. */
export async function recordImported(
  session: Session,
  target: string,
  files: ImportedFile[],
  naming: Naming,
): Promise<Result> {
  const { project, secrets, log } = session;
  const dir = lookUpSkill(project.root, target)?.dir;
  const member = skillNameOf(project, target);
  const histories = new HistoryFiles(project.historyDir);
  const earlier = histories.joined(member).runs.filter(isImported);
  const version = dir ? readVersion(dir) : NO_VERSION;
  const read = await importedRunOf(files, { member, version }, naming, fingerprintsIn(earlier));
  const skipped = sum(files.map((file) => file.skipped ?? 0));
  if (skipped > 0) {
    log.say("note", `Left out of the pass rate: ${counted(skipped, "skipped test")}.`);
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
  const finished = withoutPlan(session, target, run, undefined, histories);
  const timeline = timelineOf(finished.history, run.suiteName);
  const runId = idFor(run, files, timeline);
  return recordByThreshold(session, {
    ...finished,
    run: withMissingTasks(session, { ...run, runId }, timeline),
  });
}

/**
 * A file's own name for its suite can change, as when `deno test` gains a second file. Results
 * under a name that has none of their tasks stay with the suite that has most of them.
 */
function suiteNameFor(
  { secrets, log }: Pick<Session, "secrets" | "log">,
  run: Run,
  earlier: EvalRunRecord[],
): string {
  const sharing = [...Map.groupBy(earlier, ({ suiteName }) => suiteName)].map(([name, runs]) => {
    const known = fingerprintsIn(runs);
    return { name, shared: run.tasks.filter(({ fingerprint }) => known.has(fingerprint)).length };
  }).filter(({ shared }) => shared > 0);
  const own = secrets.redact(run.suiteName);
  if (sharing.length === 0 || sharing.some(({ name }) => name === own)) return run.suiteName;
  const { name } = highest(sharing, ({ shared }) => shared)!;
  log.say(
    "note",
    `These results share tasks with the suite ${quoted(name)}, so they are kept with it. ` +
      "To keep them apart, give --suite-name.",
  );
  return name;
}

/** Removes secrets from a whole run. Another harness may even use a URL with a key as a label. */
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

/** If many tasks that used to pass are missing, adds them as unjudged, so the run cannot pass. */
function withMissingTasks(
  { settings, log }: Pick<Session, "settings" | "log">,
  run: Run,
  timeline: Timeline,
): Run {
  const { tasks, areTooMany } = missingTasksIn(run, timeline, settings.regressionThreshold);
  if (tasks.length === 0) return run;
  const names = listed(tasks.map(({ id }) => id));
  log.say("note", `Passed before, and now missing or skipped: ${names}.`);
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
 * The same results get the same id, so that they are not recorded twice. A harness that writes no
 * times can truly repeat its results, though. So a file that was rewritten after other results were
 * recorded counts as a new run.
 */
function idFor({ runId, tasks }: Run, files: ImportedFile[], { runs }: Timeline): string {
  const alike = runs.filter((run) => run.runId?.startsWith(runId));
  if (alike.length === 0) return runId;
  // The id is a hash of the files' contents. The same contents in other folders are other results.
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

export interface ShardOptions {
  /** Whether it is an error if the shards' agent cannot be run here. */
  needsAgent: boolean;
  /** May refuse the plan, before any call. */
  check(plan: Plan): void;
  /** Set if the shards were made with `--changed`. */
  change?: Change;
}

/** Joins shards into one run. If their agent can be run here, the gate runs its extra trials. */
export async function recordShards(
  session: Session,
  target: string,
  files: ShardFile[],
  options: ShardOptions,
): Promise<Result> {
  const membership = session.errorBudget.join();
  try {
    return await joinAndRecord(session, target, files, options, membership);
  } finally {
    membership.leave();
  }
}

async function joinAndRecord(
  session: Session,
  target: string,
  files: ShardFile[],
  { needsAgent, check, change }: ShardOptions,
  membership: Membership,
): Promise<Result> {
  const run = await joinShards(files);
  const other = joinOtherSides(files);
  const skillName = skillNameOf(session.project, target);
  if (run.member !== skillName) {
    throw new InputError(
      `${files[0].path} is a shard of ${quoted(run.member)}, not of ${quoted(skillName)}. ` +
        "Name that skill.",
    );
  }

  let plan: PreparedRun;
  try {
    plan = await prepareLike(session, run, files[0], target, change);
  } catch (error) {
    // The skill and the suite are needed only for extra trials. The shards hold all the rest.
    if (!(error instanceof InputError) || needsAgent) throw error;
    session.log.say("note", `Recording the shards by themselves. ${error.message}`);
    const alone = withoutPlan(session, target, run, files[0].shard.baseline);
    return recordByThreshold(session, { ...alone, other, isPullRequest: change !== undefined });
  }
  check(plan);
  // Whether a rename happened is decided by the history here, not on the shards' machines.
  run.continues = plan.continues;
  run.note = noteOf(session) ?? run.note;
  const finished = { ...plan, run, other };
  if (!plan.agent) return recordByThreshold(session, finished);

  const journal = openJournal(session, { run });
  journal.finish();
  announce(session, plan);
  const header = { ...plan.header, spent: run.spent ?? UNKNOWN_SPENT };
  const runner = runnerFor(session, { ...plan, header }, journal);
  const source = trialSourceFor(session, plan, runner, membership);
  const decision = await decideOn(session, finished, source).finally(membership.leave);
  const stored = await storeRun(session, finished, decision, runner.spent);
  return resultOf(session, finished, decision, stored);
}

/** Prepares, from this checkout, the run that the shards were slices of. */
async function prepareLike(
  session: Session,
  run: Run,
  { shard, path }: ShardFile,
  target: string,
  change?: Change,
): Promise<PreparedRun> {
  const location = findSkill(session.project.root, target);
  const offers = run.tasks.some(({ shouldLoad }) => shouldLoad !== undefined);
  const plan = await withOldSides(session, change, (oldSideOf) =>
    makePlan(session, location, {
      only: run.narrowed ? run.tasks.map(({ id }) => id) : undefined,
      triggers: hasTriggerName(run.suitePath ?? ""),
      withoutAgent: hasAgent(session.settings) ? undefined : { offers },
      oldSideOf,
    }));
  const prepared = await prepareRun(session, plan);
  const difference = differencesBetween(prepared.header, { run, suiteHash: shard.suiteHash })
    .find((what) => plan.agent || what === "skill" || what === "suite");
  if (!difference) return prepared;
  throw new InputError(
    `The ${difference} here is not the one that ${path} ran, so no extra trials can be run. Use the same one.`,
  );
}

/** Gathers what a verdict needs for a run whose skill and suite are not read here. */
function withoutPlan(
  session: Pick<Session, "project" | "settings" | "log">,
  target: string,
  run: Run,
  baselineInSuite?: string,
  histories: HistoryFiles = new HistoryFiles(session.project.historyDir),
): FinishedRun {
  const convergence = convergenceFor(session.settings);
  const earlier = readEarlierResults(session, histories, run, baselineInSuite);
  checkOwner(session.project, target, earlier.history.runs);
  return { run, convergence, isPullRequest: false, ...earlier };
}

/** Decides on a run with no extra trials, and records it. */
async function recordByThreshold(session: Session, given: FinishedRun): Promise<Result> {
  const run = { ...given.run, note: noteOf(session) ?? given.run.note };
  const finished = { ...given, run };
  session.log.say("note", "No extra trials can be run, so the threshold rule decides alone.");
  const decision = await decideOn(session, finished);
  const stored = await storeRun(session, finished, decision);
  if (stored.recording === "recorded") openJournal(session, { run }).finish();
  return resultOf(session, finished, decision, stored);
}
