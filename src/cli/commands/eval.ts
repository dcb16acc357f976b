import type { Flags, OptionName } from "../../engine/options.ts";
import { type DryRunSummary, summarizeDryRun } from "../../engine/planning/dryRun.ts";
import { makePlan } from "../../engine/planning/makePlan.ts";
import type { Plan } from "../../engine/planning/plan.ts";
import type { NotRun, Result } from "../../engine/result.ts";
import { plansFor, runModels } from "../../engine/running/compareModels.ts";
import { type PreparedRun, prepareRun, requireUnfinished } from "../../engine/running/prepare.ts";
import { runShard, runSuite } from "../../engine/running/runSuite.ts";
import {
  prepareAll,
  type PreparedRuns,
  prepareEach,
  type Selection,
} from "../../engine/selection/all.ts";
import type { Session } from "../../engine/session.ts";
import { errorOf } from "../../evals/run.ts";
import { totalSpent } from "../../evals/spent.ts";
import type { Bundle } from "../../importers/shards.ts";
import { dryRunLines } from "../../reports/commands/dryRun.ts";
import { resultJson } from "../../reports/formats/json.ts";
import { changeLines, comparisonLines } from "../../reports/formats/terminal.ts";
import { printJson, stderr, stdout } from "../../reports/screen.ts";
import { paragraphs } from "../../reports/text/layout.ts";
import { findSkill } from "../../skills/find.ts";
import { EXIT, InputError, mostSerious } from "../../support/errors.ts";
import { counted } from "../../support/text.ts";
import type { Invocation } from "../config.ts";
import { firstGiven, refuseWith, refuseWithout } from "../flags.ts";
import { checkOutputsOf, publish } from "../publish.ts";
import { RESUMABLE, withCliSession } from "../session.ts";
import { printHistory } from "./history.ts";

/** These mean nothing unless a suite is run. */
const RUN_FLAGS: OptionName[] = [
  "all",
  "changed",
  "only",
  "tags",
  "against",
  "shard",
  "resume",
  "dryRun",
  "blame",
  "note",
  "updateBaseline",
  "benchmark",
  "junit",
  "markdown",
];

const ONE_SKILL_FLAGS: OptionName[] = ["suite", "only", "tags", "baseline", "benchmark", "patch"];

/**
 * Each of these runs several skills, or writes something that has room for only one model's run.
 */
const ONE_MODEL_FLAGS: OptionName[] = [
  "all",
  "changed",
  "shard",
  "blame",
  "updateBaseline",
  "benchmark",
  "junit",
];

/** `skilltrack eval`. */
export function evalCommand(invocation: Invocation): number | Promise<number> {
  const { flags, operands } = invocation;
  checkCombination(flags, operands.length);
  if (flags.history) return printHistory(invocation);
  if (flags.models) return compareModels(invocation, flags.models);
  // Several skills are shown and reported in the same way, however they were chosen.
  return runSkills({ ...invocation, flags: { ...flags, all: operands.length !== 1 } });
}

function checkCombination(flags: Flags, skills: number): void {
  refuseWith(flags, "history", RUN_FLAGS);
  refuseWith(flags, "all", ONE_SKILL_FLAGS);
  refuseWith(flags, "changed", [...ONE_SKILL_FLAGS, "all", "against"]);
  const forOneSkill = skills > 1 && firstGiven(flags, [...ONE_SKILL_FLAGS, "history"]);
  if (forOneSkill) {
    throw new InputError(`--${forOneSkill} takes one skill. Name only one, or drop it.`);
  }
  refuseWith(flags, "shard", [
    "against",
    "blame",
    "updateBaseline",
    "benchmark",
    "junit",
    "markdown",
  ]);
  refuseWith(flags, "updateBaseline", ["only", "tags"]);
  refuseWithout(flags, "blame", ["patch"]);
  refuseWithout(flags, "history", ["limit"]);
  if (skills > 0 === Boolean(flags.all || flags.changed)) {
    throw new InputError(
      "Name the skills, or give --all or --changed REF. Write: skilltrack eval <member>",
    );
  }
  if (!flags.models || flags.history) return;
  const forOneModel = firstGiven(flags, ONE_MODEL_FLAGS);
  if (forOneModel) {
    throw new InputError(`--${forOneModel} takes one --model. Drop it, or run each model alone.`);
  }
  if (skills > 1) throw new InputError("Models are compared on one skill. Name only one.");
}

async function runSkills(invocation: Invocation): Promise<number> {
  const { project, operands, flags } = invocation;
  const selection = flags.changed === undefined
    ? undefined
    : await (await import("../changed.ts")).chooseFor(invocation, flags.changed);
  const work = { ...RESUMABLE, makesCalls: !flags.dryRun && selection?.chosen.length !== 0 };
  return withCliSession(invocation, work, async (session) => {
    const { runs, ...notRun } = await prepareSkills(session, operands, selection);
    if (flags.resume) requireUnfinished(runs);
    if (flags.dryRun) {
      return printDryRun(runs.map((run) => summarizeDryRun(run, session)), notRun, flags);
    }
    checkOutputsOf(project, flags, runs);
    if (flags.shard) return printShards(session, runs, flags.all ? notRun : undefined);

    const results = await Promise.all(runs.map(async (run) => {
      const result = await runSuite(session, run);
      return flags.blame && result.gate.verdict === "regression"
        ? withBlame(session, run, result)
        : result;
    }));
    return publish(results, invocation, notRun);
  });
}

async function prepareSkills(
  session: Session,
  names: string[],
  selection?: Selection,
): Promise<PreparedRuns> {
  if (names.length === 0) return prepareAll(session, selection);
  const locations = names.map((name) => findSkill(session.project.root, name));
  if (locations.length > 1) return prepareEach(session, locations);
  const run = await prepareRun(session, await makePlan(session, locations[0]));
  return { runs: [run], skipped: [], withoutSuite: [] };
}

/**
 * Adds the lines that caused a regression to its result. If the search throws an `InputError`, the
 * regression is still reported, without them.
 */
async function withBlame(session: Session, plan: Plan, result: Result): Promise<Result> {
  const { blameRun } = await import("./search.ts");
  try {
    const { timeline, record, gate } = result;
    const { found, patch } = await blameRun(session, plan, timeline, record, gate);
    return {
      ...result,
      spent: totalSpent([result.spent, found.spent]),
      blame: { ...found, patch },
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    session.log.say("note", error.message);
    return result;
  }
}

function printDryRun(
  results: DryRunSummary[],
  { skipped: refused, withoutSuite, change }: NotRun,
  { json, all = false }: Flags,
): number {
  const taskCount = results.flatMap(({ tasks }) => tasks).length;
  if (json) printJson(all ? { taskCount, results, refused, withoutSuite, change } : results[0]);
  else {
    const count = results.length + refused.length;
    stdout.print(paragraphs([
      change ? changeLines(change, withoutSuite, count, stdout.columns) : [],
      dryRunLines(results, all, stdout.columns),
    ]));
  }
  return refused.length > 0 ? EXIT.badInput : EXIT.pass;
}

/** Runs a slice of each suite, and prints it for `record`. `notRun` is given for several skills. */
async function printShards(
  session: Session,
  runs: PreparedRun[],
  notRun?: NotRun,
): Promise<number> {
  const { settings, budget } = session;
  const skills = await Promise.all(runs.map((run) => runShard(session, run)));
  printJson(notRun ? { shard: settings.shard!, skills, ...notRun } satisfies Bundle : skills[0]);

  const errors = skills.flatMap(({ run, against }) => [...run.tasks, ...against?.tasks ?? []])
    .flatMap((task) => errorOf(task) ?? []);
  if (errors.length > 0) {
    stderr.say(
      "error",
      `${counted(errors.length, "task")} could not be judged: ${budget.stopped ?? errors[0]}`,
    );
  }
  return mostSerious([
    errors.length > 0 ? EXIT.noVerdict : EXIT.pass,
    notRun?.skipped.length ? EXIT.badInput : EXIT.pass,
  ]);
}

/** Runs one skill on several models. */
function compareModels(invocation: Invocation, models: string[]): Promise<number> {
  const { project, operands, flags } = invocation;
  const work = { ...RESUMABLE, makesCalls: !flags.dryRun };
  return withCliSession(invocation, work, async (session) => {
    const base = await makePlan(session, findSkill(project.root, operands[0]));
    checkOutputsOf(project, flags, [base]);
    const plans = await plansFor(session, base, models);
    const runs = await Promise.all(plans.map((plan) => prepareRun(session, plan)));
    if (flags.resume) requireUnfinished(runs);
    if (flags.dryRun) {
      const results = runs.map((run) => ({
        model: run.agent!.model,
        ...summarizeDryRun(run, session),
      }));
      const named = results.map((one) => ({ ...one, member: `${one.member} with ${one.model}` }));
      if (flags.json) printJson({ results });
      else stdout.print(dryRunLines(named, true, stdout.columns));
      return EXIT.pass;
    }

    const results = await runModels(session, runs);
    return publish(results, invocation, undefined, {
      json: () => ({ results: results.map((one) => ({ model: one.model, ...resultJson(one) })) }),
      lines: () => comparisonLines(results, flags.showConvergence ?? false, stdout.columns),
    });
  });
}
