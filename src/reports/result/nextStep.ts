import type { Result } from "../../engine/result.ts";
import { isSameVersion } from "../../evals/record.ts";
import { errorOf } from "../../evals/run.ts";
import { hasTriggerName } from "../../skills/triggerFiles.ts";
import { isByEdit } from "./evidence.ts";
import { referenceIteration } from "./headline.ts";

/** What to do about a result, if anything. */
export function nextStep(result: Result): string | undefined {
  const { gate, record, isLatest, baseline } = result;
  const isRegression = gate.verdict === "regression";
  const name = /^[\w.\u00a1-\uffff-]+$/.test(record.member) ? record.member : "<member>";
  const member = hasTriggerName(record.suitePath ?? "") ? `${name} --triggers` : name;
  const accept = `To make this the new bar: skilltrack accept ${member}`;
  if (gate.basis === "baseline") {
    return "Mend the skill, or store a new baseline with --update-baseline.";
  }
  if (gate.verdict === "undecided") {
    return result.isResumable
      ? "Run the same command with --resume, which goes on with the evidence so far."
      : "Run skilltrack eval, which starts with what looks broken.";
  }
  if (gate.verdict === "inconclusive" && gate.basis === "no-agent") {
    return "Record the shards again, with the flags that choose their agent.";
  }
  if (gate.basis === "timeouts") {
    return "Find what made the agent slower. If that is meant, raise --timeout (or --max-tokens, for replies that were cut off) and run again.";
  }
  if (record.goneCount && record.goneCount === record.errorCount && !isRegression) {
    const again = "Find why those tasks did not run, and record the results again.";
    return isLatest ? `${again} If they are meant to be gone: skilltrack accept ${member}` : again;
  }
  if (record.incomplete && !isRegression) {
    // Another set-up is another agent, whose trials cannot join these.
    if (result.run.tasks.some((task) => errorOf(task)?.endsWith("--allow-shell."))) {
      return "If you trust the skill's scripts, run it again with --allow-shell.";
    }
    if (result.isResumable && result.problems.length > 0) {
      return "Mend that and run again. With the same agent, --resume pays only for what is missing.";
    }
    const again = result.isResumable
      ? "Run the same command with --resume, which pays only for what is missing."
      : "Mend the errors and record it again.";
    const isOldAtFault = gate.errors?.old && !gate.errors.current && result.problems.length === 0;
    return isOldAtFault ? `${again} If the old version cannot run, add --confirm never.` : again;
  }
  if (isRegression) {
    const iteration = referenceIteration(result);
    const isEdited = isByEdit(result) ||
      (record.confirmed?.by !== "stays-broken" && !isSameVersion(gate.drop!.reference, record));
    const canBlame = isByEdit(result) && gate.broken.length > 0 &&
      (iteration > 0 || record.base || gate.old?.base);
    if ((iteration === 0 && !canBlame) || !isLatest || record.incomplete) {
      return `Mend ${isEdited ? "the skill" : "the cause"} and run again.`;
    }
    if (baseline.updated) {
      return `The best run is still the bar. ${accept}, and then store the baseline again.`;
    }
    if (result.blame) return accept;
    const look = canBlame
      ? `Find the lines that did it: skilltrack blame ${member}`
      : isEdited
      ? `See what changed: skilltrack diff ${member} ${iteration}`
      : `Read the answers: skilltrack show ${member}`;
    return `${look}. ${accept}`;
  }
  if (gate.verdict === "first-run" && !result.isPullRequest && Deno.env.get("CI")) {
    return "Give --changed REF, which needs no history, or keep .agenthood/evals/ between CI runs.";
  }
}
