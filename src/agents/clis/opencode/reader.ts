import * as v from "valibot";
import type { Exited } from "../../../support/process.ts";
import { asText, tryJson } from "../../../support/values.ts";
import { CallError } from "../../model.ts";
import { Tokens } from "../../models/protocol.ts";
import {
  type CliCall,
  type CliEnding,
  cliFailure,
  type Emit,
  isPermanent,
  parseAs,
  type Query,
  type Reader,
} from "../cli.ts";

/** The first words of opencode's message when a rule denies a call. */
export const RULE_DENIAL = "The user has specified a rule which prevents you";
const REJECTED = "The user rejected permission";

const Said = v.object({ type: v.literal("text"), text: v.string() });
const Call = v.object({
  type: v.literal("tool"),
  tool: v.string(),
  state: v.object({
    input: v.optional(v.unknown()),
    output: v.optional(v.string()),
    error: v.optional(v.string()),
    metadata: v.fallback(
      v.object({ sessionId: v.optional(v.string()), exit: v.nullish(v.number()) }),
      {},
    ),
  }),
});
const Step = v.object({
  type: v.literal("step-finish"),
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
});
const Named = v.object({ sessionID: v.string() });
const PartEvent = v.object({ part: v.unknown() });
const Failure = v.object({ type: v.literal("error"), error: v.optional(v.unknown()) });
const Described = v.object({
  name: v.string(),
  data: v.object({ message: v.string(), statusCode: v.optional(v.number()) }),
});
const ExportedSession = v.object({ messages: v.array(v.object({ parts: v.array(v.unknown()) })) });

/** Reads the output of `opencode run --format json --print-logs`. */
export function opencodeReader(emit: Emit, { extraArgs }: CliCall): Reader {
  let ending: CliEnding = {};
  let failure: v.InferOutput<typeof Failure> | undefined;
  let logged: string | undefined;
  let session: string | undefined;
  const subagents = new Set<string>();
  /**
   * The parts already recorded. A follow-up may reuse a subagent, whose export then repeats them.
   */
  const exported = new Set<string>();

  function record(part: unknown): void {
    const [call, step] = [parseAs(Call, part), parseAs(Step, part)];
    if (call) {
      const { input, output, error, metadata } = call.state;
      const result = error ?? output;
      const isDenied = [RULE_DENIAL, REJECTED].some((start) => result?.startsWith(start));
      const status = isDenied ? "denied" : error || metadata.exit ? "error" : "ok";
      // The step's usage comes right after its calls.
      emit({ type: "call", tool: call.tool, input, output: result, status, waitsForUsage: true });
      if (call.tool === "task" && metadata.sessionId) subagents.add(metadata.sessionId);
    }
    if (step) {
      const { input, output, reasoning, cache } = step.tokens;
      emit({
        type: "usage",
        usage: {
          inputTokens: input + cache.read + cache.write,
          cachedTokens: cache.read,
          outputTokens: output + reasoning,
          // opencode reports 0 for a model whose price it does not know.
          costUsd: step.cost || undefined,
        },
      });
    }
  }

  /** A subagent's calls and tokens are only in its own session. */
  async function recordSubagents(query: Query): Promise<void> {
    // The loop also visits the entries that are added while it runs.
    for (const id of subagents) {
      const saved = parseAs(ExportedSession, tryJson((await query(["export", id])).stdout));
      if (!saved) throw new CallError("opencode did not report what its subagent did");
      for (const [index, part] of saved.messages.flatMap(({ parts }) => parts).entries()) {
        if (!exported.has(`${id} ${index}`)) record(part);
        exported.add(`${id} ${index}`);
      }
    }
    subagents.clear();
  }

  return {
    get session() {
      return session;
    },
    read(line) {
      session ??= parseAs(Named, line)?.sessionID;
      failure ??= parseAs(Failure, line);
      const part = parseAs(PartEvent, line)?.part;
      record(part);
      const [said, step] = [parseAs(Said, part), parseAs(Step, part)];
      if (said) {
        emit({ type: "message", text: said.text });
        // opencode can lose its last line as it exits, so text alone must count as an answer.
        ending = { answer: ending.answer ? `${ending.answer}\n${said.text}` : said.text };
      }
      if (step) ending = endingAfter(step.reason, ending.answer);
      if (step) emit({ type: "usageKnown" });
      if (step?.reason === "tool-calls") emit({ type: "turn" });
    },
    log(line) {
      logged = /\berror="((?:[^"\\]|\\.)*)"/.exec(line)?.[1] ?? logged;
      // When the quota is used up, opencode retries for over a minute and says so only in its log.
      if (logged && line.includes('message="stream error"') && isPermanent(logged)) {
        throw cliFailure("opencode", `opencode: ${logged}`);
      }
    },
    async end(exited, query) {
      if (failure) return { error: describe(failure.error, logged) };
      if (printedHelp(exited)) return { error: `unknown option or value: ${extraArgs.join(" ")}` };
      await recordSubagents(query);
      const last = ending;
      ending = {};
      return last;
    },
    cutShort: recordSubagents,
  };
}

function endingAfter(reason: string | undefined, answer = ""): CliEnding {
  // Text before a tool call only describes the work. It is not the answer.
  if (reason === "tool-calls") return {};
  if (reason === "content-filter" || reason === "error") {
    return { error: `the reply ended with "${reason}"` };
  }
  return { answer, isCutOff: reason === "length" };
}

function describe(error: unknown, logged: string | undefined): string {
  const described = parseAs(Described, error);
  if (!described) return asText(error) || "an error";
  const { name, data: { message, statusCode } } = described;
  // The cause of an UnknownError, such as a model that is not listed, is only in the log.
  const cause = name === "UnknownError" ? logged ?? message : `${name}: ${message}`;
  return statusCode ? `${cause} (status ${statusCode})` : cause;
}

/** When opencode does not know a flag, it prints its help and no error message. */
function printedHelp({ code, stderr }: Exited): boolean {
  return code !== 0 && stderr.includes("opencode run [message..]");
}
