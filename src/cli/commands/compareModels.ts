import { plansFor, runModels } from "../../engine/running/compareModels.ts";
import { makePlan } from "../../engine/planning/makePlan.ts";
import { type PreparedRun, prepareRun, requireUnfinished } from "../../engine/running/prepare.ts";
import { resultJson } from "../../reports/formats/json.ts";
import { comparisonLines } from "../../reports/commands/modelTable.ts";
import { printJson, stdout } from "../../reports/screen.ts";
import { findSkill } from "../../skills/find.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { type FlagName, spellingOf } from "../flags.ts";
import { checkOutputs, inputsOf } from "../outputs.ts";
import { publish } from "../publish.ts";
import { RESUMABLE, withSession } from "../session.ts";
import type { Invocation } from "./invocation.ts";

/** Each runs several skills, or makes something that has room for one run of a skill. */
const FOR_ONE_MODEL: FlagName[] = [
  "all",
  "changed",
  "shard",
  "blame",
  "updateBaseline",
  "benchmark",
  "junit",
];

/** `skilltrack eval`, with `--model` given several times. */
export default function compareModels(invocation: Invocation): Promise<number> {
  const { project, operands, flags } = invocation;
  const clash = FOR_ONE_MODEL.find((name) => flags[name] !== undefined);
  if (clash) {
    throw new InputError(
      `--${spellingOf(clash)} takes one --model. Drop it, or run each model alone.`,
    );
  }
  if (operands.length > 1) throw new InputError("Models are compared on one skill. Name only one.");

  return withSession(invocation, { ...RESUMABLE, makesCalls: !flags.dryRun }, async (session) => {
    const base = await makePlan(session, findSkill(project.root, operands[0]));
    checkOutputs(project, flags, inputsOf(base), [base.baseline.path]);
    const plans = await plansFor(base, flags.models!);
    const runs = await Promise.all(plans.map((plan) => prepareRun(plan)));
    if (flags.resume) requireUnfinished(runs);
    if (flags.dryRun) return printDryRun(runs, flags.json);

    const results = await runModels(runs);
    return publish(results, invocation, undefined, {
      json: () => ({ results: results.map((one) => ({ model: one.model, ...resultJson(one) })) }),
      lines: () => comparisonLines(results, flags.convergence ?? false, stdout.columns),
    });
  });
}

async function printDryRun(runs: PreparedRun[], json = false): Promise<number> {
  const { summarizeDryRun } = await import("../../engine/planning/dryRun.ts");
  const results = runs.map((run) => ({ model: run.plan.agent!.model, ...summarizeDryRun(run) }));
  if (json) printJson({ results });
  else {
    const { dryRunLines } = await import("../../reports/commands/dryRun.ts");
    const named = results.map((one) => ({ ...one, member: `${one.member} with ${one.model}` }));
    stdout.print(dryRunLines(named, true, stdout.columns));
  }
  return EXIT.pass;
}
