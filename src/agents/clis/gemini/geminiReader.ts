import * as v from "valibot";
import { isFile } from "../../../support/files.ts";
import { Tokens } from "../../models/usage.ts";
import type { Settled } from "../../offer.ts";
import type { Recorder } from "../../recorder.ts";
import { as, type CliCall, type Ending, type Reader, settledBy } from "../cli.ts";
import { telemetryFile } from "./geminiHome.ts";
import { savedUsage } from "./geminiSession.ts";

const Started = v.object({ type: v.literal("init"), session_id: v.string() });
const Said = v.object({
  type: v.literal("message"),
  role: v.literal("assistant"),
  content: v.string(),
});
const Call = v.object({
  type: v.literal("tool_use"),
  tool_name: v.string(),
  tool_id: v.string(),
  parameters: v.optional(v.unknown()),
});
const Failure = v.object({ type: v.optional(v.string(), ""), message: v.string() });
const CallResult = v.object({
  type: v.literal("tool_result"),
  tool_id: v.string(),
  output: v.optional(v.string()),
  error: v.optional(Failure),
});
const Notice = v.object({ type: v.literal("error"), severity: v.string(), message: v.string() });
const Result = v.object({
  type: v.literal("result"),
  status: v.string(),
  error: v.optional(Failure),
  stats: v.optional(v.object({ total_tokens: Tokens, input_tokens: Tokens, cached: Tokens }), {}),
});

const DENIED =
  /^(policy_violation|tool_not_registered|path_not_in_workspace)|Path not in workspace/;

export function geminiReader(recorder: Recorder, call: CliCall): Reader {
  let said = "";
  let notice: string | undefined;
  let ending: Ending = {};
  let session: string | undefined;
  let loaded: Settled | undefined;
  const waiting = new Set<string>();
  return {
    get session() {
      return session;
    },
    event(event) {
      session = as(Started, event)?.session_id ?? session;
      said += as(Said, event)?.content ?? "";
      const [used, settled, result] = [as(Call, event), as(CallResult, event), as(Result, event)];
      if (used) {
        // What it says before a tool call is narration, not the answer.
        recorder.say(said);
        said = "";
        // It saves a reply's usage after it prints the calls, and before their results.
        loaded ??= settledBy(() =>
          recorder.call(used.tool_name, used.parameters, { id: used.tool_id })
        );
        waiting.add(used.tool_id);
      }
      if (settled) {
        const { tool_id, output, error } = settled;
        const failure = error && DENIED.test(`${error.type} ${error.message}`) ? "denied" : "error";
        recorder.settle(tool_id, {
          output: error?.message ?? output,
          status: error ? failure : "ok",
        });
        if (loaded) throw loaded;
        if (waiting.delete(tool_id) && waiting.size === 0) recorder.turn();
      }
      const noticed = as(Notice, event);
      if (noticed?.severity === "error") notice = noticed.message;
      if (result) {
        if (loaded) throw loaded;
        const { total_tokens, input_tokens: inputTokens, cached: cachedTokens } = result.stats;
        // Only the total counts thinking.
        recorder.spend({ inputTokens, cachedTokens, outputTokens: total_tokens - inputTokens });
        // After some errors, such as too many turns, the result still claims success.
        const error = result.error?.message ?? notice;
        ending = result.status === "success" && error === undefined
          ? { answer: said }
          : { error: error ?? result.status };
      }
    },
    close: () => recorder.say(said),
    end() {
      if (loaded) throw loaded;
      const last = { ...ending, isCutOff: ending.answer !== undefined && wasCutOff(call) };
      [said, notice, ending] = ["", undefined, {}];
      return last;
    },
    cutShort() {
      for (const usage of session ? savedUsage(call, session) : []) recorder.spend(usage);
    },
  };
}

function wasCutOff(call: CliCall): boolean {
  const path = telemetryFile(call);
  const reasons = isFile(path) &&
    Deno.readTextFileSync(path).match(/(?<="gen_ai\.response\.finish_reasons": \[\s*")\w+/g);
  return Boolean(reasons && reasons.at(-1) === "length");
}
