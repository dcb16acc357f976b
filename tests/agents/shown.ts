import { type ToolCall, toolCallsIn } from "../../src/evals/transcript.ts";
import type { Rig } from "./rig.ts";

/** The tool calls of the last run's first trial, as `show` gives them. */
export async function shownCalls({ project }: Rig): Promise<ToolCall[]> {
  const { tasks } = (await project.run("show", "demo", "--json")).exits(0).json;
  return toolCallsIn(tasks[0].trials[0].transcript);
}
