import { HOW_TO_RUN_OLD_VERSIONS } from "../agents/agent.ts";
import type { Tested } from "../verdict/gate/flips.ts";
import type { GateResult } from "../verdict/gate/gate.ts";
import type { Tally } from "../verdict/gate/units.ts";
import type { Result } from "../engine/result.ts";
import { highest } from "../support/numbers.ts";
import { listed } from "../support/text.ts";

const MOST_EVIDENCE = 4;

/** What the extra trials showed, or why there were none. */
export function evidenceOf({ gate }: Result): string | undefined {
  const score = ({ passes, trials }: Tally): string => `${passes} of ${trials}`;
  const one = ({ id, old, current }: Tested): string => {
    const name = /^\d+$/.test(id) ? `task ${id}` : id;
    return old.trials > 0
      ? `${name}: old version ${score(old)}, this one ${score(current)}`
      : `${name}: passed ${score(current)} re-runs`;
  };
  // The checks of one task share their trials; the widest gap speaks for them.
  const tested = [...Map.groupBy(gate.tested, ({ id }) => id).values()]
    .map((units) => highest(units, ({ old, current }) => old.passes - current.passes)!)
    .sort((a, b) => b.current.trials - a.current.trials);
  const more = tested.length > MOST_EVIDENCE ? [`and ${tested.length - MOST_EVIDENCE} more`] : [];
  const trials = [...tested.slice(0, MOST_EVIDENCE).map(one), ...more].join("; ");
  return [trials && `${trials}.`, gate.verdict !== "narrowed" && basisOf(gate)]
    .filter(Boolean).join(" ");
}

function basisOf({ basis, excused = [] }: GateResult): string | undefined {
  const alone = (why: string): string => `${why}, so the threshold rule decided alone.`;
  switch (basis) {
    case "outlier":
      return "A total this low has a chance of at most 1 in 500, going by the last runs.";
    case "lucky": {
      const ids = listed([...new Set(excused.map(({ id }) => id))]);
      return `The best run was lucky to pass what rarely passes: ${ids}.`;
    }
    case "confirm-never":
      return alone("With --confirm never or --update-baseline there are no extra trials");
    case "no-agent":
      return alone("No extra trials can be run for recorded results");
    case "no-task-data":
      return alone("That run has no per-task results in common with this one");
    case "old-version-missing":
      return alone("Neither a snapshot nor the recorded commit holds the old version intact");
    case "command-ignores-skill":
      return `${alone("The old version cannot be run with this command")} ` +
        HOW_TO_RUN_OLD_VERSIONS;
    case "already-confirmed":
      return "This same skill, agent and judge were already confirmed as a regression, which a retry does not undo.";
  }
}

/** The likely cause of a regression. */
export function causeOf({ gate: { basis, drop }, record }: Result): string | undefined {
  const { reference } = drop!;
  if (basis === "edit") return "The edit to the skill.";
  const changes = (["agent", "judge"] as const)
    .filter((role) => reference[role] && record[role] && reference[role] !== record[role])
    .map((role) => `the ${role} changed from ${reference[role]} to ${record[role]}`);
  const isKnown = reference.skillHash !== undefined && record.skillHash !== undefined;
  if (isKnown && reference.skillHash !== record.skillHash) {
    const wasTested = basis === "outlier" || basis === "stays-broken";
    changes.push(
      wasTested
        ? "the skill was edited, though paired trials did not pin it on that"
        : "the skill was edited",
    );
  }
  if (changes.length > 0) return `Since the better run, ${changes.join(", and ")}.`;
  if (isKnown && drop!.shared === 0) {
    return "The skill is unchanged, but every task in the suite is new.";
  }
  if (isKnown) {
    return "The skill is unchanged: the model behind the agent or judge may have changed, or that run was lucky.";
  }
}
