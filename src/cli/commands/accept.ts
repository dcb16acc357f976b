import { AgentFactory } from "../../agents/factory.ts";
import { type EvalRunRecord, type Models, sameSeries } from "../../evals/record.ts";
import { RunHistory } from "../../evals/runHistory.ts";
import { percent } from "../../reports/text/format.ts";
import { seriesName } from "../../reports/history/legend.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { lookUpSkill } from "../../skills/find.ts";
import { checkOwner, memberName, recordedDir } from "../../store/histories.ts";
import { readSuite } from "../../suites/load.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { unwritable } from "../../support/files.ts";
import { Secrets } from "../../support/secrets.ts";
import { uniqueNames } from "../../support/values.ts";
import { acceptanceOf, allSeries } from "../../verdict/series.ts";
import { mayBeOf } from "../../verdict/status.ts";
import { iterationOf, nextTimestamp } from "../../verdict/timeline.ts";
import { isWhole, madeWhole } from "../../verdict/whole.ts";
import { type FlagName, MODEL_FLAGS } from "../flags.ts";
import { onDisk } from "../onDisk.ts";
import { optionsOf } from "../options.ts";
import { requireTimeline, suiteNamed } from "../timelines.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack accept`. It appends to the history and rewrites no line. */
export default async function accept(invocation: Invocation): Promise<number> {
  const { project, operands: [target], flags } = invocation;
  const member = memberName(project, target);
  const timeline = await requireTimeline(project, member, await suiteNamed(invocation));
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
  const found = timeline.runs.findLast((run) => isCurrent(run) && isWhole(run, taskIds));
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

  const run = madeWhole(found, nextTimestamp(timeline));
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

/** The agent and the judge, each only if a flag speaks of it. */
async function chosenModels({ config, flags }: Invocation): Promise<Models> {
  const factory = new AgentFactory({
    ...optionsOf(config, flags),
    dryRun: true,
    maxCost: undefined,
  }, new Secrets());
  const isGiven = (names: FlagName[]): boolean => names.some((name) => flags[name]);
  return {
    agent: isGiven(MODEL_FLAGS.Agent) ? (await factory.agent()).label : undefined,
    judge: isGiven(MODEL_FLAGS.Judge) ? (await factory.judge()).label : undefined,
  };
}
