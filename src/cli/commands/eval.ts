import { refuseWith } from "../parse.ts";
import type { FlagName, Flags } from "../flags.ts";
import { InputError } from "../../support/errors.ts";
import type { Invocation } from "./invocation.ts";

const RUN_FLAGS: FlagName[] = [
  "all",
  "only",
  "tag",
  "against",
  "shard",
  "resume",
  "dryRun",
  "blame",
  "updateBaseline",
  "benchmark",
  "junit",
  "markdown",
];

function checkCombination(flags: Flags, hasMember: boolean): void {
  refuseWith(flags, "history", RUN_FLAGS);
  refuseWith(flags, "all", ["suite", "only", "tag", "shard", "baseline", "benchmark", "patch"]);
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
  if (hasMember === (flags.all ?? false)) {
    throw new InputError("Name one skill, or give --all. Write: skilltrack eval <member>");
  }
}

/** `skilltrack eval`. Printing the history loads none of what a run needs. */
export default async function evalCommand(invocation: Invocation): Promise<number> {
  checkCombination(invocation.flags, invocation.operands.length > 0);
  const { default: command } = invocation.flags.history
    ? await import("./history.ts")
    : await import("./runSuites.ts");
  return command(invocation);
}
