import * as v from "valibot";
import { join } from "../../../support/paths.ts";
import { asText, isObject, tryJson } from "../../../support/values.ts";
import { Tokens } from "../../models/protocol.ts";
import { parseAs } from "../cli.ts";
import { pathsIn } from "../home.ts";

export const CodexUsage = v.object({
  input_tokens: Tokens,
  cached_input_tokens: Tokens,
  output_tokens: Tokens,
});

export interface CodexCall {
  tool: string;
  input: unknown;
  output?: string;
  failed?: boolean;
}

/** The point at which the main agent has the results of its calls, and asks the model again. */
export const NEXT_TURN = Symbol("next turn");

export type CodexStep = string | CodexCall | typeof NEXT_TURN;

/**
 * A session's messages and calls in order, and the usage of each reply. The keys stay the same when
 * the session is read again.
 */
export interface CodexSession {
  steps: Map<string, CodexStep>;
  usage: Map<string, v.InferOutput<typeof CodexUsage>>;
}

const Texts = v.pipe(
  v.array(v.object({ text: v.optional(v.string(), "") })),
  v.transform((parts) => parts.map(({ text }) => text).join("")),
);
const Line = v.object({ payload: v.unknown() });
const Called = v.object({
  type: v.picklist(["function_call", "custom_tool_call"]),
  call_id: v.string(),
  name: v.string(),
  arguments: v.optional(v.string()),
  input: v.optional(v.string()),
});
const Answered = v.object({ call_id: v.string(), output: v.union([v.string(), Texts]) });
const ItemCompleted = v.object({
  type: v.literal("item_completed"),
  item: v.variant("type", [
    v.object({ type: v.literal("AgentMessage"), id: v.string(), content: Texts }),
    v.looseObject({
      type: v.picklist(["CommandExecution", "FileChange", "McpToolCall", "WebSearch"]),
      id: v.string(),
      command: v.optional(v.array(v.string())),
      aggregated_output: v.nullish(v.string()),
      status: v.nullish(v.string(), "completed"),
    }),
  ]),
});
const Spent = v.object({ thread_id: v.string(), response_id: v.string(), usage: CodexUsage });

const FAILED =
  /^Process exited with code [^0]|"exit_code":[1-9]|^Script failed|^\w+ failed: |^patch rejected|^approval policy is /m;
const DAY_MS = 86_400_000;

/** The files in which codex saved a thread: the main agent's first, then its subagents'. */
export function sessionFiles(home: string, thread: string): string[] {
  // A folder is named for the local day on which the session began.
  const candidates = [Date.now() - DAY_MS, Date.now()].flatMap((time) => {
    const day = new Date(time);
    const parts = [day.getFullYear(), day.getMonth() + 1, day.getDate()];
    const dir = join(home, "sessions", ...parts.map((part) => `${part}`.padStart(2, "0")));
    return pathsIn(dir);
  });
  const files = new Set(candidates.filter((path) => threadOf(path) === thread));
  for (const file of files) {
    const started = Deno.readTextFileSync(file)
      .match(/(?<="(agent_thread_id":|receiver_thread_ids":\[)")[\w-]+/g);
    for (const path of candidates) {
      // The set grows during the loop, so a thread that a subagent names is found too.
      if (started?.includes(threadOf(path))) files.add(path);
    }
  }
  return [...files];
}

const threadOf = (path: string): string => path.replace(/\.jsonl$/, "").slice(-36);

/**
 * Reads saved sessions. codex's output leaves out the commands that it or its sandbox refused,
 * some of its tools, and all that subagents do and spend.
 */
export function readSession(files: string[]): CodexSession {
  const { steps, usage }: CodexSession = { steps: new Map(), usage: new Map() };
  // A subagent's file begins with a copy of its parent's.
  const calls = new Map<string, CodexCall>();
  const add = (id: string, call: CodexCall): void => {
    if (calls.has(id)) return;
    calls.set(id, call);
    steps.set(id, call);
  };

  for (const file of files) {
    const isMain = file === files[0];
    const waiting = new Set<string>();
    for (const [index, line] of Deno.readTextFileSync(file).split("\n").entries()) {
      const payload = parseAs(Line, tryJson(line))?.payload;
      const called = parseAs(Called, payload);
      if (called) add(called.call_id, callOf(called));
      if (called && isMain) waiting.add(called.call_id);

      const item = parseAs(ItemCompleted, payload)?.item;
      if (item?.type === "AgentMessage") {
        if (isMain) steps.set(`line ${index}`, item.content);
      } else if (item) {
        // For a call made from inside the `exec` tool, this item is the only record.
        const { type, id, command, aggregated_output: output, status, ...rest } = item;
        add(id, command ? shell(command.at(-1)) : { tool: type, input: rest });
        const call = calls.get(id)!;
        if (type === "FileChange") Object.assign(call, patch(rest.changes));
        Object.assign(call, { output: output ?? call.output, failed: status !== "completed" });
      }

      const answered = parseAs(Answered, payload);
      const call = answered && calls.get(answered.call_id);
      if (call) {
        call.output ??= answered.output;
        call.failed ??= FAILED.test(answered.output);
        if (waiting.delete(answered.call_id) && waiting.size === 0) {
          steps.set(`line ${index}`, NEXT_TURN);
        }
      }

      const spent = parseAs(Spent, payload);
      if (spent) usage.set(`${spent.thread_id} ${spent.response_id}`, spent.usage);
    }
  }
  return { steps, usage };
}

const shell = (command: unknown): CodexCall => ({ tool: "command_execution", input: { command } });

function patch(changes: unknown): CodexCall {
  return { tool: "file_change", input: { path: Object.keys(changes ?? {}).join(", "), changes } };
}

function callOf({ name, arguments: json, input }: v.InferOutput<typeof Called>): CodexCall {
  const given = input ?? tryJson(json ?? "") ?? json;
  return name === "exec_command" && isObject(given)
    ? shell(asText(given.cmd))
    : { tool: name, input: given };
}
