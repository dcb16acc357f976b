import * as v from "valibot";
import { asText, isObject } from "../../support/values.ts";
import type { Recorder } from "../recorder.ts";
import { as, type CliCall, type Ending, type Reader } from "./cli.ts";
import { throwawayCodexHome, usersCodexHome } from "./codexHome.ts";
import { hiddenScripts, outcomeOf } from "./codexPermissions.ts";
import { CodexUsage, readSession, type Session, sessionFiles } from "./codexSession.ts";
import { failureOf } from "./failure.ts";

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
  const printed: Session = { steps: [], usage: [] };
  let thread: string | undefined;
  let answer = "";
  let ending: Ending | undefined;
  let notice: string | undefined;
  return {
    event(event) {
      thread ??= as(Started, event)?.thread_id;
      const item = as(Item, event)?.item;
      if (item?.type === "agent_message") printed.steps.push(answer = item.text ?? "");
      if (item && !NOT_TOOLS.includes(item.type)) {
        const { type: tool, id: _, aggregated_output: output, status, ...input } = item;
        printed.steps.push({ tool, input, output, failed: status === "failed" });
      }
      const usage = as(Completed, event)?.usage;
      if (usage) {
        ending ??= { answer };
        printed.usage.push(usage);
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
    close() {
      const saved = thread === undefined ? undefined : takeSession(call, thread);
      const hidden = hiddenScripts(call);
      record(recorder, hidden, {
        steps: (saved?.steps.length ? saved : printed).steps,
        usage: (saved?.usage.length ? saved : printed).usage,
      });
      if (!saved?.steps.length && hidden.length > 0) {
        recorder.hindrance ??= "codex saved no session that could be read, so it may have been " +
          "denied the skill's scripts unseen. Leave out --ephemeral, or give --allow-shell.";
      }
    },
    end: () => ending ?? { error: notice },
  };
}

function takeSession(call: CliCall, thread: string): Session {
  const thrownAway = sessionFiles(throwawayCodexHome(call), thread);
  if (thrownAway.length > 0) return readSession(thrownAway);
  const files = sessionFiles(usersCodexHome(), thread);
  const session = readSession(files);
  if (call.isolate) { for (const file of files) Deno.removeSync(file); }
  return session;
}

function record(recorder: Recorder, hidden: string[], { steps, usage }: Session): void {
  for (const { input_tokens, cached_input_tokens, output_tokens } of usage) {
    recorder.spend({
      inputTokens: input_tokens,
      cachedTokens: cached_input_tokens,
      outputTokens: output_tokens,
    });
  }
  for (const step of steps) {
    if (typeof step === "string") {
      recorder.say(step);
      continue;
    }
    const { tool, input, output = "", failed = false } = step;
    const command = asText(isObject(input) && input.command || input);
    const { status, hindrance } = outcomeOf({ command, output, failed }, hidden);
    recorder.call(tool, input, { output, status });
    recorder.hindrance ??= hindrance;
  }
}
