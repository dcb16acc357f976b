import * as v from "valibot";
import { asText, isObject } from "../../../support/values.ts";
import { Settled } from "../../offer.ts";
import type { Recorder } from "../../recorder.ts";
import { as, type CliCall, type Ending, type Reader } from "../cli.ts";
import { failureOf } from "../failure.ts";
import { throwawayCodexHome, usersCodexHome } from "./codexHome.ts";
import { hiddenScripts, outcomeOf } from "./codexPermissions.ts";
import {
  CodexUsage,
  NEXT_TURN,
  readSession,
  type Session,
  sessionFiles,
  type Step,
} from "./codexSession.ts";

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

export function codexReader(recorder: Recorder, call: CliCall): Reader {
  const hidden = hiddenScripts(call);
  const printed: Session = { steps: new Map(), usage: new Map() };
  const print = (step: Step): unknown => printed.steps.set(`item ${printed.steps.size}`, step);
  /** The session is read again after each run, and each part of it must count once. */
  const [recorded, spent] = [new Set<string>(), new Set<string>()];
  let isSettled = false;
  let thread: string | undefined;
  let answer = "";
  let ending: Ending | undefined;
  let notice: string | undefined;

  function savedFiles(): string[] {
    if (thread === undefined) return [];
    const thrownAway = sessionFiles(throwawayCodexHome(call), thread);
    return thrownAway.length > 0 ? thrownAway : sessionFiles(usersCodexHome(), thread);
  }

  function recordNew(steps: [string, Step][]): void {
    try {
      for (const [key, step] of steps.filter(([key]) => !isSettled && !recorded.has(key))) {
        recorded.add(key);
        record(recorder, hidden, step);
      }
    } catch (error) {
      isSettled = error instanceof Settled;
      throw error;
    }
  }

  return {
    get session() {
      return thread;
    },
    event(event) {
      thread ??= as(Started, event)?.thread_id;
      const item = as(Item, event)?.item;
      if (item?.type === "agent_message") print(answer = item.text ?? "");
      if (item && !NOT_TOOLS.includes(item.type)) {
        const { type: tool, id: _, aggregated_output: output, status, ...input } = item;
        print({ tool, input, output, failed: status === "failed" });
      }
      const usage = as(Completed, event)?.usage;
      if (usage) {
        ending ??= { answer };
        printed.usage.set("total", usage);
      }
      const error = as(Failed, event)?.error.message;
      if (error !== undefined) ending = { error, isCutOff: error.includes("max_output_tokens") };
      // It may be only a notice that it is reconnecting.
      const noticed = as(Notice, event)?.message;
      // It would try six times. One more is enough to find a login that another trial refreshed.
      if (noticed?.includes(REFUSED) && notice?.includes(REFUSED)) {
        throw failureOf("codex", `codex: its key or login was refused with ${REFUSED}`);
      }
      notice = noticed ?? notice;
    },
    poll() {
      const steps = [...readSession(savedFiles()).steps];
      // Later calls may still be running.
      recordNew(steps.slice(0, steps.findLastIndex(([, step]) => step === NEXT_TURN) + 1));
    },
    close() {
      const saved = readSession(savedFiles());
      for (const [key, usage] of (saved.usage.size > 0 ? saved : printed).usage) {
        if (spent.has(key)) continue;
        spent.add(key);
        recorder.spend({
          inputTokens: usage.input_tokens,
          cachedTokens: usage.cached_input_tokens,
          outputTokens: usage.output_tokens,
        });
      }
      recordNew([...(saved.steps.size > 0 ? saved : printed).steps]);
      if (saved.steps.size === 0 && hidden.length > 0) {
        recorder.hindrance ??= "codex saved no session that could be read, so it may have been " +
          "denied the skill's scripts unseen. Leave out --ephemeral, or give --allow-shell.";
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

function record(recorder: Recorder, hidden: string[], step: Step): void {
  if (step === NEXT_TURN) return recorder.turn();
  if (typeof step === "string") return recorder.say(step);
  const { tool, input, output = "", failed = false } = step;
  const command = asText(isObject(input) && input.command || input);
  const { status, hindrance } = outcomeOf({ command, output, failed }, hidden);
  recorder.hindrance ??= hindrance;
  recorder.call(tool, input, { output, status });
}
