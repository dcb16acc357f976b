import * as v from "valibot";
import type { ToolCall } from "../../../evals/trial.ts";
import { isFile } from "../../../support/files.ts";
import { tryJson } from "../../../support/values.ts";
import { Tokens } from "../../models/protocol.ts";
import {
  type CliCall,
  type CliEnding,
  cliFailure,
  type Emit,
  isPermanent,
  parseAs,
  type Reader,
} from "../cli.ts";
import { savedEventsFile, sessionIdOf } from "./home.ts";

const Message = v.object({
  type: v.literal("assistant.message"),
  /** Set if a subagent said it. */
  agentId: v.optional(v.string()),
  data: v.object({ content: v.string(), toolRequests: v.optional(v.array(v.unknown()), []) }),
});
const Call = v.object({
  type: v.literal("tool.execution_start"),
  agentId: v.optional(v.string()),
  data: v.object({
    toolCallId: v.string(),
    toolName: v.string(),
    arguments: v.optional(v.unknown()),
  }),
});
const CallResult = v.object({
  type: v.literal("tool.execution_complete"),
  data: v.object({
    toolCallId: v.string(),
    success: v.boolean(),
    result: v.optional(v.object({ content: v.optional(v.string()) })),
    error: v.optional(v.object({ message: v.string(), code: v.optional(v.string()) })),
    shellExecution: v.optional(v.object({ exitCode: v.nullish(v.number()) })),
  }),
});
const FailedRequest = v.object({
  type: v.literal("model.call_failure"),
  data: v.object({ statusCode: v.literal(429), errorMessage: v.string() }),
});
const Failure = v.object({
  type: v.literal("session.error"),
  agentId: v.optional(v.string()),
  data: v.object({ message: v.string() }),
});
const SavedReply = v.object({
  type: v.literal("session.usage_record"),
  data: v.object({
    usage: v.object({
      inputTokens: Tokens,
      cacheReadTokens: Tokens,
      outputTokens: Tokens,
      finishReason: v.nullish(v.string()),
    }),
  }),
});

/** Reads the output of `copilot --output-format json`. */
export function copilotReader(emit: Emit, call: CliCall): Reader {
  let ending: CliEnding = {};
  /** The main agent's calls that have no result yet. */
  const waiting = new Set<string>();
  /** The saved session is read again after each run, and a reply must not count twice. */
  let repliesCounted = 0;

  return {
    session: sessionIdOf(call),
    read(line) {
      const message = parseAs(Message, line);
      if (message && !message.agentId) {
        const { content, toolRequests } = message.data;
        emit({ type: "message", text: content });
        // Text that comes with a tool call only describes the work. It is not the answer.
        ending = toolRequests.length > 0 ? {} : { answer: content };
      }
      const started = parseAs(Call, line);
      if (started) {
        const { toolCallId: id, toolName: tool, arguments: input } = started.data;
        if (!started.agentId) waiting.add(id);
        emit({ type: "call", tool, input, id, waitsForUsage: true });
      }
      const finished = parseAs(CallResult, line)?.data;
      if (finished) {
        const { toolCallId: id, result, error } = finished;
        const output = error?.message ?? result?.content;
        emit({ type: "result", id, output, status: statusOf(finished) });
        emit({ type: "usageKnown" });
        if (waiting.delete(id) && waiting.size === 0) emit({ type: "turn" });
      }
      // copilot takes a used-up quota for a rate limit, and would go on retrying it.
      const refusal = parseAs(FailedRequest, line)?.data.errorMessage;
      if (refusal && isPermanent(refusal)) {
        throw cliFailure("copilot", "copilot: the account has no quota left (insufficient_quota)");
      }
      const failure = parseAs(Failure, line);
      if (failure && !failure.agentId) ending = { error: failure.data.message };
    },
    // Only the saved session has the tokens of each reply, and the reason why the reply ended.
    close() {
      const replies = savedReplies(call).slice(repliesCounted);
      repliesCounted += replies.length;
      for (const { inputTokens, cacheReadTokens: cachedTokens, outputTokens } of replies) {
        emit({ type: "usage", usage: { inputTokens, cachedTokens, outputTokens } });
      }
      if (replies.at(-1)?.finishReason === "length") ending.isCutOff = true;
    },
    end() {
      const last = ending;
      ending = {};
      return last;
    },
  };
}

function statusOf(
  { success, error, shellExecution }: v.InferOutput<typeof CallResult>["data"],
): ToolCall["status"] {
  if (error?.code === "denied") return "denied";
  // A command that exits with an error is still reported as a success.
  return success && !shellExecution?.exitCode ? "ok" : "error";
}

function savedReplies(call: CliCall): v.InferOutput<typeof SavedReply>["data"]["usage"][] {
  const path = savedEventsFile(call);
  const lines = isFile(path) ? Deno.readTextFileSync(path).split("\n") : [];
  return lines.flatMap((line) => parseAs(SavedReply, tryJson(line))?.data.usage ?? []);
}
