import { refuseWith } from "../parse.ts";
import type { FlagName, Flags } from "../flags.ts";
import { InputError } from "../../support/errors.ts";
import type { Invocation } from "./invocation.ts";

const RUN_FLAGS: FlagName[] = [
  "all",
  "changed",
  "only",
  "tag",
  "against",
  "shard",
  "resume",
  "dryRun",
  "blame",
  "note",
  "updateBaseline",
  "benchmark",
  "junit",
  "markdown",
];

const ONE_SKILL_FLAGS: FlagName[] = ["suite", "only", "tag", "baseline", "benchmark", "patch"];

function checkCombination(flags: Flags, members: number): void {
  refuseWith(flags, "history", RUN_FLAGS);
  refuseWith(flags, "all", ONE_SKILL_FLAGS);
  refuseWith(flags, "changed", [...ONE_SKILL_FLAGS, "all", "against"]);
  const single = members > 1 &&
    [...ONE_SKILL_FLAGS, "history" as const].find((name) => flags[name]);
  if (single) throw new InputError(`--${single} takes one skill. Name only one, or drop it.`);
  refuseWith(flags, "shard", [
    "against",
    "blame",
    "updateBaseline",
    "benchmark",
    "junit",
    "markdown",
  ]);
  refuseWith(flags, "updateBaseline", ["only", "tag"]);
  if (flags.patch && !flags.blame) {
    throw new InputError("--patch goes with --blame. Add that, or drop it.");
  }
  if (flags.limit && !flags.history) {
    throw new InputError("--limit goes with --history. Add that, or drop it.");
  }
  if (members > 0 === Boolean(flags.all || flags.changed)) {
    throw new InputError(
      "Name the skills, or give --all or --changed REF. Write: skilltrack eval <member>",
    );
  }
}

/** `skilltrack eval`. Printing the history loads none of what a run needs. */
export default async function evalCommand(invocation: Invocation): Promise<number> {
  checkCombination(invocation.flags, invocation.operands.length);
  const { default: command } = invocation.flags.history
    ? await import("./history.ts")
    : invocation.flags.models
    ? await import("./compareModels.ts")
    : await import("./runSuites.ts");
  return command(invocation);
}
