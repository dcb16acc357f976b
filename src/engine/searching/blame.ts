import { type EvalRunRecord, isComplete, isSameVersion, keyOf } from "../../evals/record.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { type Edit, editBetween } from "../../skills/hunks.ts";
import { changedLines, patchBetween } from "../../skills/patch.ts";
import { localPathsOf } from "../../skills/read.ts";
import { type Skill, SKILL_FILE, skillFileIn } from "../../skills/skill.ts";
import { InputError } from "../../support/errors.ts";
import { join, pathFrom } from "../../support/paths.ts";
import { counted } from "../../support/text.ts";
import { findDrop } from "../../verdict/gate/alarm.ts";
import { VersionHistory } from "../../verdict/gate/past.ts";
import {
  byFingerprint,
  isWorse,
  pooled,
  provenChecks,
  sharedChecks,
  type Tally,
  UNTRIED,
} from "../../verdict/rates.ts";
import {
  type Answer,
  likelyTrials,
  tallyObservations,
  withOnly,
} from "../../verdict/search/search.ts";
import { referenceSeries, type Timeline } from "../../verdict/series.ts";
import { type Plan, withToolsIfNeeded } from "../planning/plan.ts";
import { runnableVersion } from "../running/trials.ts";
import type { Session } from "../session.ts";
import {
  type CheckAnswer,
  type Harm,
  harmBy,
  requireOtherVersions,
  type SearchEnd,
  startSearch,
  type Target,
} from "./search.ts";

/** A hunk of an edit that harmed a task. */
export interface Culprit extends Harm {
  /** From the project's root. Its lines are those of the failing version. */
  file: string;
  startLine: number;
  endLine: number;
  diff: string;
}

/** What was found of one broken check, or of a whole task. */
export interface BlamedTask {
  id: string;
  /** The check's label, if the task has several. */
  check?: string;
  /** `passes-anyway`: it passes with the whole edit. `fails-anyway`: it fails with none of it. */
  ending: "mended" | "passes-anyway" | Exclude<Answer["ending"], "complete">;
  /**
   * Its trials with only the culprits applied, with all but the culprits, and with no hunk at all.
   */
  alone: Tally;
  undone: Tally;
  old: Tally;
}

export interface Blame extends SearchEnd {
  hunks: number;
  culprits: Culprit[];
  tasks: BlamedTask[];
  failing: Skill;
  /** The failing version, with the culprits undone. */
  mended: Skill;
}

/** Finds the hunks of an edit that harmed its broken checks. */
export async function blame(
  session: Session,
  plan: Plan,
  regression: Regression,
  followsRun = false,
): Promise<Blame> {
  const { old, failing, broken } = regression;
  const edit = editBetween(old, failing);
  const parts = [...edit.hunks.keys()];
  // Every mixture gets the tools that either version needs.
  const agent = await withToolsIfNeeded(plan.agent!, [], [old, failing]);
  const tasks = [...new Set(broken.map(({ task }) => task))];
  const searches = await startSearch(session, { ...plan, agent, skill: failing, tasks }, {
    kind: "blame",
    parts,
    mixture: edit.mixture,
    purposeOf: (applied) => ({
      label: `${applied.length} of ${parts.length} hunks`,
      activity: "looking for the guilty lines",
    }),
    scope: `${counted(parts.length, "hunk")} for what broke ${counted(tasks.length, "task")}`,
    estimate: likelyTrials(parts.length, 1, broken.length - 1),
    followsRun,
  });

  // Checks that broke together mostly share a cause, so the other searches start from the first's.
  const first = await searches.ask(broken[0]);
  const answers = [
    first,
    ...await Promise.all(broken.slice(1).map((target) => searches.ask(target, first.causes))),
  ];

  // If a hunk does harm by itself, undoing it also ends any harm that it does with other hunks.
  const causes = answers.flatMap(({ causes }) => causes);
  const alone = new Set(causes.filter((cause) => cause.length === 1).flat());
  const joint = causes.filter((cause) => !cause.some((hunk) => alone.has(hunk)));
  const guilty = alone.union(new Set(joint.flat()));
  const culprits = parts.filter((hunk) => guilty.has(hunk)).map(async (hunk) => (
    { ...await placeOf(hunk, edit, failing, plan.location, session), ...harmBy(hunk, answers) }
  ));
  return {
    ...searches.finish(answers),
    hunks: parts.length,
    culprits: await Promise.all(culprits),
    tasks: answers.map((answer) => blamedTask(answer, parts)),
    failing,
    mended: await edit.mixture(parts.filter((hunk) => !guilty.has(hunk))),
  };
}

function blamedTask(
  { task, check, ending, causes, observations }: CheckAnswer,
  hunks: number[],
): BlamedTask {
  const tallyWith = (applied: number[]) => tallyObservations(withOnly(applied, observations));
  return {
    id: task,
    check,
    ending: ending !== "complete" ? ending : causes.length > 0 ? "mended" : "passes-anyway",
    alone: pooled(causes.map(tallyWith)),
    undone: tallyWith(hunks.filter((hunk) => !causes.some((cause) => cause.includes(hunk)))),
    old: tallyWith([]),
  };
}

async function placeOf(
  hunk: number,
  edit: Edit,
  failing: Skill,
  { dir }: SkillLocation,
  { project: { root }, secrets }: Pick<Session, "project" | "secrets">,
): Promise<Omit<Culprit, keyof Harm>> {
  const path = edit.hunks[hunk];
  const undone = await edit.mixture([...edit.hunks.keys()].filter((other) => other !== hunk));
  const [startLine, endLine] = changedLines(undone, failing, path);
  const file = pathFrom(
    root,
    join(dir, path === SKILL_FILE ? skillFileIn(dir)! : path),
  );
  // Files that git ignores may be private, so their lines are kept out of the diff.
  const hidden = await Promise.all(
    [undone, failing].map((skill) => localPathsOf(skill, dir, root)),
  );
  return {
    file,
    startLine,
    endLine,
    diff: secrets.redact(patchBetween(undone, failing, hidden.flat()).join("\n")),
  };
}

/** An edit that broke some tasks. */
export interface Regression {
  old: Skill;
  failing: Skill;
  /** The broken checks, with the most reliable first. */
  broken: Target[];
}

/** The earlier run that a regression was measured against. */
function referenceOf(
  run: EvalRunRecord,
  earlier: Timeline,
  past: VersionHistory,
): EvalRunRecord | undefined {
  const below = run.confirmed?.below;
  const old = run.confirmed && past.oldVersionIn(run.confirmed);
  if (old) return old.run;
  if (below?.startsWith("ref:")) {
    throw new InputError(
      "That run fell below a git ref. Give the same --against, with: skilltrack eval --blame",
    );
  }
  return earlier.runs.findLast((run) => keyOf(run) === below) ??
    findDrop(run, referenceSeries(earlier, run).activeRuns.filter(isComplete))?.reference;
}

/** Finds the two versions and the broken checks of a run. Refuses a run that cannot be blamed. */
export async function regressionOf(
  { project, log }: Pick<Session, "project" | "log">,
  plan: Plan,
  timeline: Timeline,
  run: EvalRunRecord,
  below?: EvalRunRecord,
): Promise<Regression> {
  const iteration = timeline.runs.lastIndexOf(run) + 1;
  const earlier = { ...timeline, runs: timeline.runs.slice(0, iteration - 1) };
  const refuse = (why: string): never => {
    throw new InputError(
      `There is nothing to blame in iteration ${iteration} of ${plan.location.name}. ${why}`,
    );
  };
  if ((run.verdict !== "regression" && !run.confirmed) || !run.tasks) {
    refuse(
      "It is no regression. To test a small drop, run: skilltrack eval --confirm always --blame",
    );
  }
  const past = new VersionHistory(run, [...earlier.runs, run], []);
  const reference = below ?? referenceOf(run, earlier, past) ??
    refuse("It fell below the baseline, and no run.");
  if (
    reference.skillHash === run.skillHash && (isSameVersion(reference, run) || plan.against?.agent)
  ) {
    refuse("The skill is unchanged. Read the answers with: skilltrack show");
  }
  if (run.confirmed?.by === "stays-broken") {
    refuse("Extra trials did not pin that drop on an edit. Read the answers with: skilltrack show");
  }
  requireOtherVersions(plan);

  const missing =
    "One of the two versions cannot be run: neither a snapshot nor a commit holds it.";
  const failing = await runnableVersion(project, plan, run) ?? refuse(missing);
  const old = await runnableVersion(project, plan, reference, {
    unlike: [failing, plan.skill],
    onStandIn: (note) => log.say("warning", note),
  }) ?? refuse(missing);

  // If the suite is down as a whole, no check was proven broken, so all that fell are searched.
  const units = run.confirmed?.tasks.length
    ? provenChecks(run.confirmed)
    : sharedChecks(reference, run, "checks").filter(isWorse);
  const onOld = past.find(reference);
  const tasks = byFingerprint(plan);
  const broken = units.flatMap((unit) => {
    const task = tasks.get(unit.fingerprint);
    return task ? { task, check: unit.check, record: onOld?.tally(unit) ?? UNTRIED } : [];
  });
  if (broken.length === 0) refuse("None of its broken tasks is in the suite as it is now.");
  const rateOf = ({ passes, trials }: Tally): number => (passes + 1) / (trials + 2);
  return { old, failing, broken: broken.sort((a, b) => rateOf(b.record) - rateOf(a.record)) };
}
