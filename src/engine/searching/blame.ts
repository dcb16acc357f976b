import { localPathsOf } from "../../skills/local.ts";
import { type Edit, editBetween } from "../../skills/parts/hunks.ts";
import { changedLines, patchBetween } from "../../skills/patch.ts";
import { type Skill, SKILL_FILE, skillFileIn } from "../../skills/skill.ts";
import { join, pathFrom } from "../../support/paths.ts";
import { counted } from "../../support/text.ts";
import { pooled } from "../../verdict/rates.ts";
import { likelyTrials, tallyOf, withOnly } from "../../verdict/search/search.ts";
import { equip } from "../planning/equip.ts";
import type { Plan } from "../planning/plan.ts";
import { harmBy } from "./effects.ts";
import type { Blame, BlamedTask, Culprit, Harm } from "./findings.ts";
import type { Regression } from "./regression.ts";
import { type CheckAnswer, startSearch } from "./startSearch.ts";

/** Finds the hunks of an edit that harmed its broken checks. */
export async function blame(
  plan: Plan,
  regression: Regression,
  followsRun = false,
): Promise<Blame> {
  const { old, failing, broken } = regression;
  const edit = editBetween(old, failing);
  const parts = [...edit.hunks.keys()];
  // Every mixture gets the tools that either version needs.
  const agent = await equip(plan.agent!, [], [old, failing]);
  const tasks = [...new Set(broken.map(({ task }) => task))];
  const searches = await startSearch({ ...plan, agent, skill: failing, tasks }, {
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

  // Checks that broke together mostly share a cause, so the first one's search serves the rest.
  const first = await searches.ask(broken[0]);
  const answers = [
    first,
    ...await Promise.all(broken.slice(1).map((target) => searches.ask(target, first.causes))),
  ];

  // A hunk that does harm by itself has to go anyway, and its partners can then stay.
  const causes = answers.flatMap(({ causes }) => causes);
  const alone = new Set(causes.filter((cause) => cause.length === 1).flat());
  const joint = causes.filter((cause) => !cause.some((hunk) => alone.has(hunk)));
  const guilty = alone.union(new Set(joint.flat()));
  const culprits = parts.filter((hunk) => guilty.has(hunk)).map(async (hunk) => (
    { ...await placeOf(hunk, edit, failing, plan), ...harmBy(hunk, answers) }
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
  const tallyWith = (applied: number[]) => tallyOf(withOnly(applied, observations));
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
  { member, session }: Plan,
): Promise<Omit<Culprit, keyof Harm>> {
  const path = edit.hunks[hunk];
  const undone = await edit.mixture([...edit.hunks.keys()].filter((other) => other !== hunk));
  const [startLine, endLine] = changedLines(undone, failing, path);
  const file = pathFrom(
    session.project.root,
    join(member.dir, path === SKILL_FILE ? skillFileIn(member.dir)! : path),
  );
  // What git ignores is private.
  const hidden = await Promise.all(
    [undone, failing].map((skill) => localPathsOf(skill, member.dir, session.project.root)),
  );
  return {
    file,
    startLine,
    endLine,
    diff: session.secrets.redact(patchBetween(undone, failing, hidden.flat()).join("\n")),
  };
}
