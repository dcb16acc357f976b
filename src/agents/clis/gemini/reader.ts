import * as v from "valibot";
import { isFile } from "../../../support/files.ts";
import { Tokens } from "../../models/protocol.ts";
import { type CliCall, type CliEnding, type Emit, parseAs, type Reader } from "../cli.ts";
import { savedUsage, telemetryFile } from "./home.ts";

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

export function geminiReader(emit: Emit, call: CliCall): Reader {
  let said = "";
  let notice: string | undefined;
  let ending: CliEnding = {};
  let session: string | undefined;
  const waiting = new Set<string>();
  return {
    get session() {
      return session;
    },
    read(line) {
      session = parseAs(Started, line)?.session_id ?? session;
      said += parseAs(Said, line)?.content ?? "";
      const [used, returned, result] = [
        parseAs(Call, line),
        parseAs(CallResult, line),
        parseAs(Result, line),
      ];
      if (used) {
        // Text before a tool call only describes the work. It is not the answer.
        emit({ type: "message", text: said });
        said = "";
        // gemini saves a reply's usage after it prints the calls, and before it prints their
        // results.
        const { tool_name: tool, parameters: input, tool_id: id } = used;
        emit({ type: "call", tool, input, id, waitsForUsage: true });
        waiting.add(id);
      }
      if (returned) {
        const { tool_id, output, error } = returned;
        const failure = error && DENIED.test(`${error.type} ${error.message}`) ? "denied" : "error";
        emit({
          type: "result",
          id: tool_id,
          output: error?.message ?? output,
          status: error ? failure : "ok",
        });
        emit({ type: "usageKnown" });
        if (waiting.delete(tool_id) && waiting.size === 0) emit({ type: "turn" });
      }
      const noticed = parseAs(Notice, line);
      if (noticed?.severity === "error") notice = noticed.message;
      if (result) {
        emit({ type: "usageKnown" });
        const { total_tokens, input_tokens: inputTokens, cached: cachedTokens } = result.stats;
        // Only `total_tokens` includes the thinking tokens.
        emit({
          type: "usage",
          usage: { inputTokens, cachedTokens, outputTokens: total_tokens - inputTokens },
        });
        // After some errors, such as too many turns, the result still claims success.
        const error = result.error?.message ?? notice;
        ending = result.status === "success" && error === undefined
          ? { answer: said }
          : { error: error ?? result.status };
      }
    },
    close: () => emit({ type: "message", text: said }),
    end() {
      const last = { ...ending, isCutOff: ending.answer !== undefined && wasCutOff(call) };
      [said, notice, ending] = ["", undefined, {}];
      return last;
    },
    cutShort() {
      for (const usage of session ? savedUsage(call, session) : []) emit({ type: "usage", usage });
    },
  };
}

function wasCutOff(call: CliCall): boolean {
  const path = telemetryFile(call);
  const reasons = isFile(path) &&
    Deno.readTextFileSync(path).match(/(?<="gen_ai\.response\.finish_reasons": \[\s*")\w+/g);
  return Boolean(reasons && reasons.at(-1) === "length");
}
