import { type ToolCall, toolCallsIn, type Trial } from "../../src/evals/trial.ts";
import type { Rig } from "./rig.ts";

/** The first trial of each task of the last run, as `show` gives them. */
export async function shownTrials({ project }: Rig, ...flags: string[]): Promise<Trial[]> {
  const { tasks } = (await project.run("show", "demo", "--json", ...flags)).exits(0).json;
  return tasks.map(({ trials }: { trials: Trial[] }) => trials[0]);
}

/** The tool calls of the last run's first trial. */
export async function shownCalls(rig: Rig): Promise<ToolCall[]> {
  return toolCallsIn((await shownTrials(rig))[0].transcript!);
}
