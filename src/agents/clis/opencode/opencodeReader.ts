import * as v from "valibot";
import type { Exited } from "../../../support/process.ts";
import { asText, tryJson } from "../../../support/values.ts";
import { CallError } from "../../errors.ts";
import { Tokens } from "../../models/usage.ts";
import type { Settled } from "../../offer.ts";
import type { Recorder } from "../../recorder.ts";
import { as, type CliCall, type Ending, type Query, type Reader, settledBy } from "../cli.ts";
import { failureOf, isLasting } from "../failure.ts";

/** How opencode starts to say that a rule denied a call. */
export const DENIED = "The user has specified a rule which prevents you";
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
const Session = v.object({ messages: v.array(v.object({ parts: v.array(v.unknown()) })) });

/** Reads the output of `opencode run --format json --print-logs`. */
export function opencodeReader(recorder: Recorder, { extraArgs }: CliCall): Reader {
  let ending: Ending = {};
  let failure: v.InferOutput<typeof Failure> | undefined;
  let logged: string | undefined;
  let session: string | undefined;
  let settled: Settled | undefined;
  const subagents = new Set<string>();
  /** A follow-up may go back to a subagent, whose session then holds its earlier parts too. */
  const exported = new Set<string>();

  function record(part: unknown): void {
    const [call, step] = [as(Call, part), as(Step, part)];
    if (call) {
      const { input, output, error, metadata } = call.state;
      const result = error ?? output;
      const isDenied = [DENIED, REJECTED].some((start) => result?.startsWith(start));
      const status = isDenied ? "denied" : error || metadata.exit ? "error" : "ok";
      // The step's usage comes right after its calls.
      settled = settledBy(() => recorder.call(call.tool, input, { output: result, status })) ??
        settled;
      if (call.tool === "task" && metadata.sessionId) subagents.add(metadata.sessionId);
    }
    if (step) {
      const { input, output, reasoning, cache } = step.tokens;
      recorder.spend({
        inputTokens: input + cache.read + cache.write,
        cachedTokens: cache.read,
        outputTokens: output + reasoning,
        // It gives 0 for a model whose price it does not know.
        costUsd: step.cost || undefined,
      });
    }
  }

  /** A subagent's calls and tokens are only in its own session. */
  async function recordSubagents(query: Query): Promise<void> {
    // The set grows as it is read.
    for (const id of subagents) {
      const saved = as(Session, tryJson((await query(["export", id])).stdout));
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
    event(event) {
      session ??= as(Named, event)?.sessionID;
      failure ??= as(Failure, event);
      const part = as(PartEvent, event)?.part;
      record(part);
      const [said, step] = [as(Said, part), as(Step, part)];
      if (said) {
        recorder.say(said.text);
        // Its last line can be lost as it exits, so text alone shows that it finished.
        ending = { answer: ending.answer ? `${ending.answer}\n${said.text}` : said.text };
      }
      if (step) ending = endingAfter(step.reason, ending.answer);
      if (step && settled) throw settled;
      if (step?.reason === "tool-calls") recorder.turn();
    },
    log(line) {
      logged = /\berror="((?:[^"\\]|\\.)*)"/.exec(line)?.[1] ?? logged;
      // It retries a spent quota for over a minute, and only its log says so.
      if (logged && line.includes('message="stream error"') && isLasting(logged)) {
        throw failureOf("opencode", `opencode: ${logged}`);
      }
    },
    async end(exited, query) {
      if (settled) throw settled;
      if (failure) return { error: describe(failure.error, logged) };
      if (printedHelp(exited)) return { error: `unknown option or value: ${extraArgs.join(" ")}` };
      await recordSubagents(query);
      if (settled) throw settled;
      const last = ending;
      ending = {};
      return last;
    },
    cutShort: recordSubagents,
  };
}

function endingAfter(reason: string | undefined, answer = ""): Ending {
  // What it says before a tool call is narration, not the answer.
  if (reason === "tool-calls") return {};
  if (reason === "content-filter" || reason === "error") {
    return { error: `the reply ended with "${reason}"` };
  }
  return { answer, isCutOff: reason === "length" };
}

function describe(error: unknown, logged: string | undefined): string {
  const described = as(Described, error);
  if (!described) return asText(error) || "an error";
  const { name, data: { message, statusCode } } = described;
  // The cause of an UnknownError, such as a model that is not listed, is only in the log.
  const cause = name === "UnknownError" ? logged ?? message : `${name}: ${message}`;
  return statusCode ? `${cause} (status ${statusCode})` : cause;
}

/** That is all it says about a flag that it does not take. */
function printedHelp({ code, stderr }: Exited): boolean {
  return code !== 0 && stderr.includes("opencode run [message..]");
}
