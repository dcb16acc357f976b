import { isComplete, versionIdOf } from "../../evals/record.ts";
import { outlineOf, type Section } from "../../skills/sections.ts";
import { InputError } from "../../support/errors.ts";
import { counted } from "../../support/text.ts";
import { pooled } from "../../verdict/rates.ts";
import { likelyTrials } from "../../verdict/search/search.ts";
import { seriesOf, timelineOf } from "../../verdict/series.ts";
import type { Plan } from "../planning/plan.ts";
import type { Session } from "../session.ts";
import {
  type Harm,
  harmBy,
  requireOtherVersions,
  type SearchEnd,
  startSearch,
  type Target,
} from "./search.ts";

export interface CoveredSection extends Section, Harm {
  /** `guarded`: cutting it harms a check. `unguarded`: cutting all such sections harms none. */
  status: "guarded" | "unguarded" | "unknown";
}

export interface Coverage extends SearchEnd {
  sections: CoveredSection[];
  tasks: {
    searched: string[];
    /** Searched, but the search did not come to an end. */
    unsettled: string[];
    /** Searched, but some of its checks were too unreliable for that. */
    partlyLeftOut: string[];
    /** Not searched, because none of its checks is reliable. */
    leftOut: string[];
  };
}

/** A check that passes less often fails so much by chance that a search would rarely end. */
const RELIABLE = 0.8;
/** Older runs are not read, since the model behind the agent may have changed since. */
const RECENT_RUNS = 20;

/** Finds the sections of a skill that its suite would miss. */
export async function coverage(session: Session, plan: Plan): Promise<Coverage> {
  requireOtherVersions(plan);
  const reliable = reliableChecks(plan);
  const { sections, without } = outlineOf(plan.skill);
  if (sections.length === 0) {
    throw new InputError(`${plan.location.name} has no text to cut. Write the skill first.`);
  }
  const parts = [...sections.keys()];
  const tasks = [...new Set(reliable.map(({ task }) => task))];
  const searches = await startSearch(session, { ...plan, tasks }, {
    kind: "coverage",
    parts,
    mixture: without,
    purposeOf: (cut) => ({
      label: `${cut.length} of ${parts.length} sections cut`,
      activity: "cutting sections",
    }),
    scope: `${counted(parts.length, "section")} with ${counted(tasks.length, "task")}`,
    estimate: likelyTrials(parts.length, reliable.length),
  });
  const answers = await Promise.all(reliable.map((target) => searches.ask(target)));

  // A check that fails with the whole skill guards nothing.
  const usable = answers.filter(({ ending }) => ending !== "fails-anyway");
  const byTask = Map.groupBy(usable, ({ task }) => task);
  const searched = tasks.filter(({ id }) => byTask.has(id));
  const ids = (tasks: { id: string }[]): string[] => tasks.map(({ id }) => id);
  return {
    ...searches.finish(answers),
    sections: sections.map((section, part) => {
      const harm = harmBy(part, answers);
      const isUnguarded = usable.length > 0 &&
        usable.every(({ harmless }) => harmless.includes(part));
      return {
        ...section,
        heading: section.heading && session.secrets.redact(section.heading),
        status: harm.tasks.length > 0 ? "guarded" : isUnguarded ? "unguarded" : "unknown",
        ...harm,
      };
    }),
    tasks: {
      searched: ids(searched),
      unsettled: ids(searched).filter((id) =>
        byTask.get(id)!.some(({ ending }) => ending !== "complete")
      ),
      partlyLeftOut: ids(searched.filter(({ id, checks }) => {
        const own = byTask.get(id)!;
        return own[0].check !== undefined && own.length < checks.length;
      })),
      leftOut: ids(plan.tasks).filter((id) => !byTask.has(id)),
    },
  };
}

/** The checks that pass reliably on the version that this agent ran last. */
function reliableChecks({ history, suite, agent, judge, tasks, location }: Plan): Target[] {
  const { runs } = seriesOf(timelineOf(history, suite.name), {
    agent: agent!.label,
    judge: judge?.label,
  });
  const latest = runs.findLast(isComplete);
  const recent = latest ? runs.slice(Math.max(0, runs.indexOf(latest) + 1 - RECENT_RUNS)) : [];
  const outcomes = Map.groupBy(
    recent.flatMap((run) => [{ version: versionIdOf(run), tasks: run.tasks }, ...run.reruns ?? []])
      .filter(({ version }) => version === versionIdOf(latest!))
      .flatMap(({ tasks }) => tasks ?? []),
    ({ fingerprint }) => fingerprint,
  );
  const reliable = tasks.flatMap((task): Target[] => {
    const own = outcomes.get(task.fingerprint) ?? [];
    // A task may have no checks, and another harness's results may have no tallies of them.
    const byCheck = own.filter(({ checks }) => checks?.length === task.checks.length);
    if (task.checks.length === 0 || byCheck.length === 0) return [{ task, record: pooled(own) }];
    return task.checks.map((_, check) => ({
      task,
      check,
      record: pooled(byCheck.map(({ checks, trials }) => ({ passes: checks![check], trials }))),
    }));
  }).filter(({ record: { passes, trials } }) => passes > 0 && passes / trials >= RELIABLE);
  if (reliable.length > 0) return reliable;
  throw new InputError(
    `No task of ${location.name} is known to pass reliably with this agent, so a failure would show nothing. ` +
      `${latest ? "Mend the skill, and run" : "First run"}: skilltrack eval`,
  );
}
