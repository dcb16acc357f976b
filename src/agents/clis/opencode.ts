import * as v from "valibot";
import { Tokens } from "../models/usage.ts";
import type { Recorder } from "../recorder.ts";
import { as, type Cli, type Ending, type Reader } from "./cli.ts";

const Said = v.object({ type: v.literal("text"), part: v.object({ text: v.string() }) });
const Call = v.object({
  type: v.literal("tool_use"),
  part: v.object({
    tool: v.string(),
    state: v.object({
      input: v.optional(v.unknown()),
      output: v.optional(v.string()),
      error: v.optional(v.string()),
    }),
  }),
});
const Step = v.object({
  type: v.literal("step_finish"),
  part: v.object({
    reason: v.optional(v.string()),
    cost: v.optional(v.number()),
    tokens: v.optional(
      v.object({
        input: Tokens,
        output: Tokens,
        reasoning: Tokens,
        cache: v.optional(v.object({ read: Tokens, write: Tokens }), {}),
      }),
      {},
    ),
  }),
});
const Failure = v.object({ type: v.literal("error"), error: v.optional(v.unknown()) });

function reader(recorder: Recorder): Reader {
  let ending: Ending = {};
  let error: string | undefined;
  return {
    event(event) {
      const text = as(Said, event)?.part.text;
      if (text !== undefined) {
        recorder.say(text);
        // Its last line can be lost as it exits, so text alone shows that it finished.
        ending = { answer: ending.answer ? `${ending.answer}\n${text}` : text };
      }
      const call = as(Call, event)?.part;
      if (call) {
        const { input, output, error } = call.state;
        recorder.call(call.tool, input, {
          output: error ?? output,
          status: error ? "error" : "ok",
        });
      }
      const step = as(Step, event)?.part;
      if (step) {
        const { input, output, reasoning, cache } = step.tokens;
        recorder.spend({
          inputTokens: input + cache.read + cache.write,
          cachedTokens: cache.read,
          outputTokens: output + reasoning,
          costUsd: step.cost,
        });
        // What it says before a tool call is narration, not the answer.
        ending = step.reason === "tool-calls"
          ? {}
          : { answer: ending.answer ?? "", isCutOff: step.reason === "length" };
      }
      const failure = as(Failure, event);
      if (failure) error ??= JSON.stringify(failure.error ?? "an error");
    },
    end: () => error === undefined ? ending : { error },
  };
}

export const OPENCODE: Cli = {
  skillHome: ".agents/skills",
  permissionFlags: [],
  reader,
  launch: (call) => ({
    args: [
      ...["run", "--format", "json", "--title", "trial"],
      ...call.model ? ["--model", call.model] : [],
      ...call.extraArgs,
    ],
    stdin: call.prompt,
  }),
};
