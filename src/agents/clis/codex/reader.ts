import * as v from "valibot";
import { asText, isObject } from "../../../support/values.ts";
import { TriggerDecided } from "../../offer.ts";
import {
  type CliCall,
  type CliEnding,
  cliFailure,
  type Emit,
  parseAs,
  type Reader,
} from "../cli.ts";
import { throwawayCodexHome, usersCodexHome } from "./home.ts";
import { callOutcomeOf, hiddenScripts } from "./permissions.ts";
import {
  type CodexSession,
  type CodexStep,
  CodexUsage,
  NEXT_TURN,
  readSession,
  sessionFiles,
} from "./session.ts";

const Started = v.object({ type: v.literal("thread.started"), thread_id: v.string() });
const Item = v.object({
  type: v.literal("item.completed"),
  item: v.looseObject({
    type: v.string(),
    text: v.optional(v.string()),
    aggregated_output: v.optional(v.string()),
    status: v.optional(v.string()),
  }),
});
const Completed = v.object({ type: v.literal("turn.completed"), usage: v.nullish(CodexUsage, {}) });
const Failed = v.object({
  type: v.literal("turn.failed"),
  error: v.fallback(v.object({ message: v.string() }), { message: "the turn failed" }),
});
const Notice = v.object({ type: v.literal("error"), message: v.string() });

const REFUSED = "status 401";
const NOT_TOOLS = ["agent_message", "reasoning", "error", "todo_list"];

export function codexReader(emit: Emit, call: CliCall): Reader {
  const hidden = hiddenScripts(call);
  const printed: CodexSession = { steps: new Map(), usage: new Map() };
  const print = (step: CodexStep): unknown => printed.steps.set(`item ${printed.steps.size}`, step);
  /** The saved session is read again after each run. These keep a part from counting twice. */
  const [recorded, spent] = [new Set<string>(), new Set<string>()];
  let isDecided = false;
  let thread: string | undefined;
  let answer = "";
  let ending: CliEnding | undefined;
  let notice: string | undefined;

  function savedFiles(): string[] {
    if (thread === undefined) return [];
    const thrownAway = sessionFiles(throwawayCodexHome(call), thread);
    return thrownAway.length > 0 ? thrownAway : sessionFiles(usersCodexHome(), thread);
  }

  function recordNew(steps: [string, CodexStep][]): void {
    try {
      for (const [key, step] of steps.filter(([key]) => !isDecided && !recorded.has(key))) {
        recorded.add(key);
        record(emit, hidden, step);
      }
    } catch (error) {
      isDecided = error instanceof TriggerDecided;
      throw error;
    }
  }

  return {
    get session() {
      return thread;
    },
    read(line) {
      thread ??= parseAs(Started, line)?.thread_id;
      const item = parseAs(Item, line)?.item;
      if (item?.type === "agent_message") print(answer = item.text ?? "");
      if (item && !NOT_TOOLS.includes(item.type)) {
        const { type: tool, id: _, aggregated_output: output, status, ...input } = item;
        print({ tool, input, output, failed: status === "failed" });
      }
      const usage = parseAs(Completed, line)?.usage;
      if (usage) {
        ending ??= { answer };
        printed.usage.set("total", usage);
      }
      const error = parseAs(Failed, line)?.error.message;
      if (error !== undefined) ending = { error, isCutOff: error.includes("max_output_tokens") };
      // An "error" line may only mean that codex is reconnecting, so it does not end the run.
      const noticed = parseAs(Notice, line)?.message;
      // codex would try six times. Allow one retry, in case another trial refreshed the login.
      if (noticed?.includes(REFUSED) && notice?.includes(REFUSED)) {
        throw cliFailure("codex", `codex: its key or login was refused with ${REFUSED}`);
      }
      notice = noticed ?? notice;
    },
    poll() {
      const steps = [...readSession(savedFiles()).steps];
      // Record only finished turns, because later calls may still be running.
      recordNew(steps.slice(0, steps.findLastIndex(([, step]) => step === NEXT_TURN) + 1));
    },
    close() {
      const saved = readSession(savedFiles());
      for (const [key, usage] of (saved.usage.size > 0 ? saved : printed).usage) {
        if (spent.has(key)) continue;
        spent.add(key);
        emit({
          type: "usage",
          usage: {
            inputTokens: usage.input_tokens,
            cachedTokens: usage.cached_input_tokens,
            outputTokens: usage.output_tokens,
          },
        });
      }
      recordNew([...(saved.steps.size > 0 ? saved : printed).steps]);
      if (saved.steps.size === 0 && hidden.length > 0) {
        emit({
          type: "hindrance",
          reason: "codex saved no session that could be read, so it may have been " +
            "denied the skill's scripts unseen. Leave out --ephemeral, or give --allow-shell.",
        });
      }
    },
    end() {
      const last = ending ?? { error: notice };
      [ending, notice, answer] = [undefined, undefined, ""];
      return last;
    },
    forget() {
      if (call.isolate) { for (const file of savedFiles()) Deno.removeSync(file); }
    },
  };
}

function record(emit: Emit, hidden: string[], step: CodexStep): void {
  if (step === NEXT_TURN) return emit({ type: "turn" });
  if (typeof step === "string") return emit({ type: "message", text: step });
  const { tool, input, output = "", failed = false } = step;
  const command = asText(isObject(input) && input.command || input);
  const { status, hindrance } = callOutcomeOf({ command, output, failed }, hidden);
  if (hindrance) emit({ type: "hindrance", reason: hindrance });
  emit({ type: "call", tool, input, output, status });
}
