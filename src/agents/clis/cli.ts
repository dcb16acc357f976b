import * as v from "valibot";
import { sum } from "../../support/numbers.ts";
import type { Exited } from "../../support/process.ts";
import { tryJson } from "../../support/values.ts";
import type { Reply } from "../agent.ts";
import type { CliName } from "../names.ts";
import { AnthropicUsage, Tokens, tokensOf } from "../models/usage.ts";

interface Output extends Reply {
  error?: string;
  isCutOff?: boolean;
}

/** All that sets one agent CLI apart. The prompt always goes on stdin. */
interface Cli {
  args: string[];
  lastArgs?: string[];
  /** Lets it edit files in the workspace, and nothing more. */
  writeArgs: string[];
  /** Arguments by which the user sets permissions instead. */
  permissionFlags: string[];
  skillHome: string;
  env?: Record<string, string | undefined>;
  /** Nothing if the output holds neither a finished answer nor an error. */
  read(exited: Exited): Output | undefined;
}

/** The JSON values in an output: one document, a list, or one on each line. */
function valuesIn(text: string): unknown[] {
  // A notice may come before a document that spans lines.
  const whole = tryJson(text) ?? tryJson(text.slice(text.search(/^\{/m)));
  return whole === undefined ? text.split("\n").map(tryJson) : [whole].flat();
}

function matching<S extends v.GenericSchema>(schema: S, values: unknown[]): v.InferOutput<S>[] {
  return values.map((value) => v.safeParse(schema, value)).flatMap((result) =>
    result.success ? [result.output] : []
  );
}

const failed = (error: string): Output => ({ text: "", tokens: 0, error });
const Message = v.object({ message: v.string() });

const ClaudeResult = v.object({
  type: v.optional(v.literal("result")),
  subtype: v.optional(v.string(), "success"),
  is_error: v.optional(v.boolean(), false),
  result: v.nullish(v.string()),
  errors: v.optional(v.array(v.string()), []),
  stop_reason: v.nullish(v.string()),
  usage: AnthropicUsage,
});

function readClaude({ stdout }: Exited): Output | undefined {
  const last = matching(ClaudeResult, valuesIn(stdout)).at(-1);
  if (!last) return undefined;
  // An API failure has the subtype "success", with `is_error` set.
  if (last.is_error || last.subtype !== "success") {
    return failed(last.errors.join("; ") || last.result || last.subtype);
  }
  if (typeof last.result !== "string") return undefined;
  return {
    text: last.result,
    tokens: tokensOf(last.usage),
    isCutOff: last.stop_reason === "max_tokens",
  };
}

const CodexMessage = v.object({
  type: v.literal("item.completed"),
  item: v.object({ type: v.literal("agent_message"), text: v.string() }),
});
const CodexCompleted = v.object({
  type: v.literal("turn.completed"),
  // Cached tokens are a part of the input tokens.
  usage: v.nullish(v.object({ input_tokens: Tokens, output_tokens: Tokens }), {}),
});
const CodexFailed = v.object({
  type: v.literal("turn.failed"),
  error: v.fallback(Message, { message: "the turn failed" }),
});
const CodexError = v.object({ type: v.literal("error"), message: v.string() });

function readCodex({ stdout }: Exited): Output | undefined {
  const events = valuesIn(stdout);
  const turns = matching(CodexCompleted, events);
  // An `error` event may be only a notice that it is reconnecting.
  const error = matching(CodexFailed, events).at(-1)?.error ??
    (turns.length === 0 ? matching(CodexError, events).at(-1) : undefined);
  if (error) return failed(error.message);
  if (turns.length === 0) return undefined;
  const text = matching(CodexMessage, events).at(-1)?.item.text ?? "";
  return { text, tokens: sum(turns.map(({ usage }) => tokensOf(usage))) };
}

const GeminiModel = v.object({
  tokens: v.object({ total: Tokens, prompt: Tokens, candidates: Tokens }),
});
const GeminiResult = v.object({
  response: v.string(),
  stats: v.fallback(v.object({ models: v.record(v.string(), GeminiModel) }), { models: {} }),
});

function readGemini({ stdout, stderr, code }: Exited): Output | undefined {
  const values = valuesIn(stdout);
  // A fatal error goes to stderr, where one that was retried is logged too.
  const [failure] = matching(
    v.object({ error: Message }),
    code === 0 ? values : [...values, ...valuesIn(stderr)],
  );
  if (failure) return failed(failure.error.message);
  const [result] = matching(GeminiResult, values);
  const used = Object.values(result?.stats.models ?? {}).map(({ tokens }) =>
    tokens.total || tokensOf(tokens)
  );
  return result && { text: result.response, tokens: sum(used) };
}

const OpencodeText = v.object({ type: v.literal("text"), part: v.object({ text: v.string() }) });
const OpencodeStep = v.object({
  type: v.literal("step_finish"),
  part: v.optional(
    v.object({
      reason: v.optional(v.string()),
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
    {},
  ),
});
const OpencodeError = v.object({ type: v.literal("error"), error: v.optional(v.unknown()) });

function readOpencode({ stdout }: Exited): Output | undefined {
  const events = valuesIn(stdout);
  const [failure] = matching(OpencodeError, events);
  if (failure) return failed(JSON.stringify(failure.error ?? "an error"));
  const stepsIn = (events: unknown[]): v.InferOutput<typeof OpencodeStep>["part"][] =>
    matching(OpencodeStep, events).map(({ part }) => part);
  const steps = stepsIn(events);
  // What it says before a tool call is narration, not the answer.
  const ending = events.slice(
    events.findLastIndex((event) => stepsIn([event])[0]?.reason === "tool-calls") + 1,
  );
  const texts = matching(OpencodeText, ending).map(({ part }) => part.text);
  // Its last line can be lost as it exits, so either kind shows that it finished.
  if (stepsIn(ending).length + texts.length === 0) return undefined;
  return {
    text: texts.join("\n"),
    tokens: sum(steps.map(({ tokens: { cache, ...rest } }) => tokensOf({ ...rest, ...cache }))),
    isCutOff: steps.at(-1)?.reason === "length",
  };
}

export const CLIS: Record<CliName, Cli> = {
  claude: {
    args: ["-p", "--output-format", "json"],
    writeArgs: ["--permission-mode", "acceptEdits"],
    permissionFlags: ["--permission-mode", "--dangerously-skip-permissions"],
    skillHome: ".claude/skills",
    // With this set, it takes itself for a nested run and refuses to start.
    env: { CLAUDECODE: undefined },
    read: readClaude,
  },
  codex: {
    args: ["exec", "--json", "--skip-git-repo-check"],
    lastArgs: ["-"],
    writeArgs: ["--sandbox", "workspace-write"],
    permissionFlags: [
      "--sandbox",
      "-s",
      "--full-auto",
      "--yolo",
      "--dangerously-bypass-approvals-and-sandbox",
    ],
    skillHome: ".agents/skills",
    read: readCodex,
  },
  gemini: {
    // The text of -p is added after stdin, which has no limit on its length.
    args: ["-p", "Respond to the request above.", "-o", "json"],
    writeArgs: ["--approval-mode", "auto_edit"],
    permissionFlags: ["--approval-mode", "--yolo", "-y"],
    skillHome: ".agents/skills",
    // It aborts in a folder that it has not been told to trust.
    env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
    read: readGemini,
  },
  opencode: {
    args: ["run", "--format", "json"],
    writeArgs: [],
    permissionFlags: [],
    skillHome: ".agents/skills",
    read: readOpencode,
  },
};
