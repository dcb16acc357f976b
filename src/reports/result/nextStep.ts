import type { Result } from "../../engine/result.ts";
import { isSameVersion } from "../../evals/record.ts";
import { errorOf } from "../../evals/run.ts";
import { hasTriggerName } from "../../skills/triggerFiles.ts";
import { referenceIteration } from "./headline.ts";

/** What to do about a result, if anything. */
export function nextStep(result: Result): string | undefined {
  const { gate, record, outcome, isLatest, baseline } = result;
  const name = /^[\w.\u00a1-\uffff-]+$/.test(record.member) ? record.member : "<member>";
  const member = hasTriggerName(record.suitePath ?? "") ? `${name} --triggers` : name;
  const accept = `To make this the new bar: skilltrack accept ${member}`;
  if (gate.isSlow) {
    return "Find what made the agent slower. If that is meant, raise --timeout (or --max-tokens, for replies that were cut off) and run again.";
  }
  if (record.goneCount && record.goneCount === record.errorCount && outcome !== "regression") {
    const again = "Find why those tasks did not run, and record the results again.";
    return isLatest ? `${again} If they are meant to be gone: skilltrack accept ${member}` : again;
  }
  if (record.incomplete && outcome !== "regression") {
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
  if (gate.verdict === "regression") {
    const iteration = referenceIteration(result);
    const isEdited = !isSameVersion(gate.drop!.reference, record);
    if (iteration === 0 || !isLatest || record.incomplete) {
      return `Mend ${isEdited ? "the skill" : "the cause"} and run again.`;
    }
    if (baseline.updated) {
      return `The best run is still the bar. ${accept}, and then store the baseline again.`;
    }
    if (result.blame) return accept;
    const look = isEdited && gate.basis !== "stays-broken"
      ? gate.tested || gate.standing
        ? `Find the lines that did it: skilltrack blame ${member}`
        : `See what changed: skilltrack diff ${member} ${iteration}`
      : `Read the answers: skilltrack show ${member}`;
    return `${look}. ${accept}`;
  }
  if (outcome === "below-baseline") {
    return "Mend the skill, or store a new baseline with --update-baseline.";
  }
  if (gate.verdict === "first-run" && Deno.env.get("CI")) {
    return "Commit .agenthood/evals/ so that later CI runs have a history.";
  }
}
