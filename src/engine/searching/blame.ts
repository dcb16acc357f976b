import type { TaskOutcome } from "../../evals/record.ts";
import type { JudgedTrial } from "../../evals/trial.ts";
import { localPathsOf } from "../../skills/local.ts";
import { type Edit, editBetween } from "../../skills/parts/hunks.ts";
import { changedLines, patchBetween } from "../../skills/patch.ts";
import { type Skill, SKILL_FILE, skillFileIn } from "../../skills/skill.ts";
import { join, pathFrom } from "../../support/paths.ts";
import { counted } from "../../support/text.ts";
import { type Answer, blames, breaksAlone, search } from "../../verdict/search/search.ts";
import { pooled } from "../../verdict/weighing/rates.ts";
import { equip } from "../planning/equip.ts";
import type { Plan } from "../planning/plan.ts";
import type { Blame, Culprit } from "./findings.ts";
import type { Regression } from "./regression.ts";
import { startSearch } from "./startSearch.ts";

/** Finds the hunks of an edit that broke its tasks. */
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
  const tasks = broken.map(({ task }) => task);
  const trials = await startSearch({ ...plan, agent, skill: failing, tasks }, {
    kind: "blame",
    scope: `${counted(parts.length, "hunk")} for what broke ${counted(broken.length, "task")}`,
    likelyTrials: 4 + 2 * Math.log2(parts.length) + 2 * (broken.length - 1),
    followsRun,
  });

  const ask = (
    { task, belief, before }: Regression["broken"][0],
    known: number[][],
  ): Promise<Answer> =>
    search({
      parts,
      belief,
      known,
      async run(applied) {
        const purpose = {
          label: `${applied.length} of ${parts.length} hunks`,
          activity: "looking for the guilty lines",
        };
        const trial = await trials.run(task, await edit.mixture(applied), purpose);
        return trial && isAsGoodAs(before, trial);
      },
    });
  // Tasks that broke together mostly share a cause, so the first one's search serves the rest.
  const first = await ask(broken[0], []);
  const found = [
    first,
    ...await Promise.all(broken.slice(1).map((task) => ask(task, first.causes))),
  ];
  // A hunk that does harm by itself has to go anyway, and its partners can then stay.
  const needed = (cause: number[]): number[] => {
    const alone = cause.filter((hunk) => breaksAlone(found, hunk));
    return alone.length > 0 ? alone : cause;
  };
  const answers = found.map((answer) => ({ ...answer, causes: answer.causes.map(needed) }));

  const guilty = [...new Set(answers.flatMap(({ causes }) => causes.flat()))].sort((a, b) => a - b);
  const culprits = guilty.map(async (hunk) => ({
    ...await placeOf(hunk, edit, failing, plan),
    tasks: broken.filter((_, i) => blames(answers[i], hunk)).map(({ task }) => task.id),
    isJoint: !breaksAlone(answers, hunk),
  }));
  return {
    ...trials.finish(answers.some(({ ending }) => ending === "cut-short")),
    hunks: parts.length,
    culprits: await Promise.all(culprits),
    tasks: answers.map(({ ending, causes, harmless, tallyOf }, i) => ({
      id: broken[i].task.id,
      ending: ending !== "complete" ? ending : causes.length > 0 ? "mended" : "passes-anyway",
      alone: pooled(causes.map(tallyOf)),
      undone: tallyOf(harmless),
    })),
    failing,
    mended: await edit.mixture(parts.filter((part) => !guilty.includes(part))),
  };
}

/** A task that failed on the old version too is sound if it keeps the checks that it had. */
function isAsGoodAs(before: TaskOutcome | undefined, { passed, checks }: JudgedTrial): boolean {
  if (passed || before?.passes !== 0 || !before.checks) return passed;
  return before.checks.every((passes, i) => passes < before.trials || checks[i].passed);
}

async function placeOf(
  hunk: number,
  edit: Edit,
  failing: Skill,
  { member, session }: Plan,
): Promise<Omit<Culprit, "tasks" | "isJoint">> {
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
