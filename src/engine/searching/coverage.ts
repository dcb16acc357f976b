import { isComplete } from "../../evals/record.ts";
import type { Task } from "../../evals/task.ts";
import { outlineOf, type Section } from "../../skills/parts/sections.ts";
import { InputError } from "../../support/errors.ts";
import { sum } from "../../support/numbers.ts";
import { counted } from "../../support/text.ts";
import { trackRecords } from "../../verdict/gate/trackRecord.ts";
import { blames, breaksAlone, search } from "../../verdict/search/search.ts";
import { seriesOf } from "../../verdict/series.ts";
import { timelineOf } from "../../verdict/timeline.ts";
import { type Belief, beliefFrom, RATES, varies } from "../../verdict/weighing/rates.ts";
import type { Plan } from "../planning/plan.ts";
import type { SearchEnd } from "./findings.ts";
import { requireOtherVersions, startSearch } from "./startSearch.ts";

export interface CoveredSection extends Section {
  /** `guarded`: a task fails without it. `unguarded`: none does, with all such sections cut. */
  status: "guarded" | "unguarded" | "unknown";
  tasks: string[];
  /** Whether a task fails only if another section is cut with it. */
  isJoint: boolean;
}

export interface Coverage extends SearchEnd {
  sections: CoveredSection[];
  /** The tasks that were searched, those whose search did not end, and those too unreliable for one. */
  tasks: Record<"searched" | "unsettled" | "leftOut", string[]>;
}

/** The expected pass rate of a task whose failure means something. One pass is enough. */
const RELIABLE = 0.75;

/** Finds the sections of a skill that its suite would miss. */
export async function coverage(plan: Plan): Promise<Coverage> {
  requireOtherVersions(plan);
  const reliable = reliableTasks(plan);
  const { sections, without } = outlineOf(plan.skill);
  if (sections.length === 0) {
    throw new InputError(`${plan.member.name} has no text to cut. Write the skill first.`);
  }
  const parts = [...sections.keys()];
  const trials = await startSearch({ ...plan, tasks: reliable.map(({ task }) => task) }, {
    kind: "coverage",
    scope: `${counted(parts.length, "section")} with ${counted(reliable.length, "task")}`,
    likelyTrials: reliable.length * (4 + 2.5 * Math.log2(parts.length)),
  });

  const answers = await Promise.all(reliable.map(async ({ task, belief }) => ({
    id: task.id,
    ...await search({
      parts,
      belief,
      async run(cut) {
        const purpose = {
          label: `${cut.length} of ${parts.length} sections cut`,
          activity: "cutting sections",
        };
        return (await trials.run(task, await without(cut), purpose))?.passed;
      },
    }),
  })));

  // A task that fails with the whole skill guards nothing.
  const telling = answers.filter(({ ending }) => ending !== "fails-anyway");
  const ids = (tasks: { id: string }[]): string[] => tasks.map(({ id }) => id);
  return {
    ...trials.finish(answers.some(({ ending }) => ending === "cut-short")),
    sections: sections.map((section, part) => {
      const guards = answers.filter((answer) => blames(answer, part));
      const isUnguarded = telling.length > 0 &&
        telling.every(({ harmless }) => harmless.includes(part));
      return {
        ...section,
        heading: section.heading && plan.session.secrets.redact(section.heading),
        status: guards.length > 0 ? "guarded" : isUnguarded ? "unguarded" : "unknown",
        tasks: ids(guards),
        isJoint: guards.length > 0 &&
          !breaksAlone(guards, part),
      };
    }),
    tasks: {
      searched: ids(telling),
      unsettled: ids(telling.filter(({ ending }) => ending !== "complete")),
      leftOut: ids(plan.tasks).filter((id) => !ids(telling).includes(id)),
    },
  };
}

/** The tasks that pass reliably on the version that this agent ran last. */
function reliableTasks(
  { history, suite, agent, judge, tasks, member }: Plan,
): { task: Task; belief: Belief }[] {
  const { runs } = seriesOf(timelineOf(history, suite.name), {
    agent: agent!.label,
    judge: judge?.label,
  });
  const latest = runs.findLast(isComplete);
  const recordOf = latest && trackRecords(runs, latest, latest);
  const reliable = tasks.flatMap((task) => {
    const record = recordOf?.(task);
    if (!record || record.own.passes === 0) return [];
    // A task that was just mended goes by this version alone, and not by the one that broke it.
    const beliefs = [record.belief, ...varies(record.own) ? [] : [beliefFrom(record.own)]];
    const belief = beliefs.find((belief) =>
      sum(belief.map((chance, i) => chance * RATES[i])) >= RELIABLE
    );
    return belief ? [{ task, belief }] : [];
  });
  if (reliable.length > 0) return reliable;
  throw new InputError(
    `No task of ${member.name} is known to pass reliably with this agent, so a failure would show nothing. ` +
      `${latest ? "Mend the skill, and run" : "First run"}: skilltrack eval`,
  );
}
