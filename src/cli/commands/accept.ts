import { AgentFactory } from "../../agents/factory.ts";
import { OPTION_GROUPS } from "../../engine/options.ts";
import { type EvalRunRecord, type Models, sameSeries } from "../../evals/record.ts";
import { RunHistory } from "../../evals/runHistory.ts";
import { seriesName } from "../../reports/commands/history.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { percent } from "../../reports/text/format.ts";
import { lookUpSkill } from "../../skills/find.ts";
import { checkOwner, recordedDir, skillNameOf } from "../../store/histories.ts";
import { readSuite } from "../../suites/registry.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { unwritable } from "../../support/files.ts";
import { Secrets } from "../../support/secrets.ts";
import { uniqueNames } from "../../support/values.ts";
import { canBeAccepted, withoutUnjudgedTasks } from "../../verdict/missingTasks.ts";
import { acceptanceOf, allSeries, iterationOf, nextTimestamp } from "../../verdict/series.ts";
import { mayBeOf } from "../../verdict/status.ts";
import type { Invocation } from "../config.ts";
import { onDisk, requireTimeline, suiteNamed } from "../lookUp.ts";

/** `skilltrack accept`. It appends to the history and rewrites no line. */
export async function acceptCommand(invocation: Invocation): Promise<number> {
  const { project, operands: [target], flags } = invocation;
  const member = skillNameOf(project, target);
  const timeline = requireTimeline(project, member, suiteNamed(invocation));
  checkOwner(project, target, timeline.runs);
  const models = await chosenModels(invocation);
  const dir = lookUpSkill(project.root, target)?.dir ?? recordedDir(project.root, timeline.runs);
  const { version = {}, suitePath } = await onDisk(invocation, member, dir, timeline);
  let suite: ReturnType<typeof readSuite> | undefined;
  function taskIds(): string[] | undefined {
    if (suitePath) suite ??= readSuite(suitePath);
    const unique = uniqueNames();
    return suite?.name === timeline.suiteName ? suite.tasks.map(({ id }) => unique(id)) : undefined;
  }

  const isChosen = (run: EvalRunRecord): boolean => sameSeries(run, models);
  const isCurrent = (run: EvalRunRecord): boolean => isChosen(run) && mayBeOf(run, version);
  const found = timeline.runs.findLast((run) => isCurrent(run) && canBeAccepted(run, taskIds));
  if (!found) {
    const by = models.agent ?? models.judge ? ` with ${seriesName(models)}` : "";
    const problem = !timeline.runs.some(isChosen)
      ? `has no run of ${timeline.suiteName}${by}`
      : timeline.runs.some(isCurrent)
      ? `has no complete run of ${timeline.suiteName}${by} to accept`
      : `has no recorded run of ${timeline.suiteName}${by} as the skill is now`;
    throw new InputError(
      `${member} ${problem}. Record a run of the whole suite with skilltrack eval, then accept it.`,
    );
  }

  const run = withoutUnjudgedTasks(found, nextTimestamp(timeline));
  const added = run === found ? [] : [run];
  timeline.runs.push(...added);
  const history = new RunHistory(member, project.historyDir);
  try {
    for (const line of [...added, acceptanceOf(run, timeline, models)]) history.append(line);
  } catch (error) {
    throw unwritable(history.path, error);
  }
  const iteration = iterationOf(timeline, run);
  if (flags.json) {
    printJson({ member, suiteName: run.suiteName, iteration, accepted: run });
  } else {
    const whose = allSeries(timeline).length > 1 ? ` for ${seriesName({ ...models, ...run })}` : "";
    stdout.print([
      `Accepted iteration ${iteration} of ${member} on ${run.suiteName}. ` +
      `The bar${whose} is now ${percent(run.passRate)}.`,
    ]);
  }
  return EXIT.pass;
}

/** The labels of the agent and the judge, each only if a flag chooses it. */
async function chosenModels({ options, flags }: Invocation): Promise<Models> {
  // No call is made, so neither a key nor a price is needed.
  const factory = new AgentFactory({ ...options, dryRun: true, maxCost: undefined }, new Secrets());
  const isGiven = (group: object): boolean => Object.keys(group).some((name) => name in flags);
  return {
    agent: isGiven(OPTION_GROUPS.Agent) ? (await factory.agent()).label : undefined,
    judge: isGiven(OPTION_GROUPS.Judge) ? (await factory.judge()).label : undefined,
  };
}
