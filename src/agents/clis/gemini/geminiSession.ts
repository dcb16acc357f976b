import * as v from "valibot";
import type { Usage } from "../../../evals/transcript.ts";
import { join } from "../../../support/paths.ts";
import { tryJson } from "../../../support/values.ts";
import { CallError } from "../../errors.ts";
import { Tokens } from "../../models/usage.ts";
import { as, type CliCall, type Run } from "../cli.ts";
import { pathsIn } from "../settings.ts";
import { throwawayGeminiHome, usersGeminiFolder } from "./geminiHome.ts";

const Reply = v.object({
  id: v.string(),
  tokens: v.object({ input: Tokens, cached: Tokens, total: Tokens }),
});

function sessionFile(call: CliCall, session: string): string | undefined {
  const folder = call.isolate ? join(throwawayGeminiHome(call), ".gemini") : usersGeminiFolder();
  return pathsIn(join(folder, "tmp")).flatMap((project) => pathsIn(join(project, "chats")))
    .find((path) => path.endsWith(`-${session.slice(0, 8)}.jsonl`));
}

/**
 * gemini runs a prompt that starts with `/` and reads the files named after an `@`, and has no
 * way to quote either. It leaves the earlier turns of a session as they are.
 */
export function asText(call: CliCall, prompt: string, session?: string): Run {
  const args = session ? ["--resume", session] : [];
  if (!/^\s*\/|@/.test(prompt)) return { args, stdin: prompt };
  // It drops an earlier turn that starts like a command.
  const content = [{ text: `Request:\n\n${prompt}` }];
  const timestamp = new Date().toISOString();
  const message = { id: crypto.randomUUID(), timestamp, type: "user", content };
  const stdin = "Respond to the request above.";
  if (session) {
    const saved = sessionFile(call, session);
    if (!saved) throw new CallError("gemini saved no session to continue");
    Deno.writeTextFileSync(saved, `${JSON.stringify(message)}\n`, { append: true });
    return { args, stdin };
  }
  const path = join(call.scratch, "request.json");
  const messages = [message];
  Deno.writeTextFileSync(path, JSON.stringify({ sessionId: "-", projectHash: "-", messages }));
  return { args: ["--session-file", path], stdin };
}

/** What each reply of a session used. gemini prints that only when a run ends. */
export function savedUsage(call: CliCall, session: string): Partial<Usage>[] {
  const path = sessionFile(call, session);
  const lines = path ? Deno.readTextFileSync(path).split("\n") : [];
  const replies = lines.flatMap((line) => as(Reply, tryJson(line)) ?? []);
  // A reply is saved again each time that it changes.
  return [...new Map(replies.map(({ id, tokens }) => [id, tokens])).values()].map((tokens) => ({
    inputTokens: tokens.input,
    cachedTokens: tokens.cached,
    outputTokens: tokens.total - tokens.input,
  }));
}
