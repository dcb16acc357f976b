// Times the bundle and the library, beside floors and a peer, and counts calls to the model.
// Usage: deno task bench [--peer PATH-OF-agent-skills-eval] [BENCHMARK]...
import { parseArgs } from "@std/cli/parse-args";
import { calls } from "./speed/calls.ts";
import { commands } from "./speed/commands.ts";
import { history } from "./speed/history.ts";
import { repository } from "./speed/repository.ts";
import { answers, run, scale, schedule } from "./speed/runs.ts";

const flags = parseArgs(Deno.args, { string: ["peer", "_"] });

const BENCHMARKS: Record<string, () => Promise<void>> = {
  run: () => run(flags.peer),
  schedule,
  scale,
  answers,
  history,
  commands,
  repository,
  calls,
};

const names = flags._.length > 0 ? flags._.map(String) : Object.keys(BENCHMARKS);
if (!names.every((name) => Object.hasOwn(BENCHMARKS, name))) {
  console.error(`Choose among the benchmarks: ${Object.keys(BENCHMARKS).join(", ")}.`);
  Deno.exit(2);
}
for (const name of names) await BENCHMARKS[name]();
