// A stand-in for a model service, speaking all three HTTP protocols on loopback.

export interface Call {
  path: string;
  headers: Headers;
  // deno-lint-ignore no-explicit-any
  body: any;
  system: string;
  /** The latest prompt. */
  user: string;
  /** Every prompt of the conversation, and every text that the model has replied with. */
  prompts: string[];
  replies: string[];
  /** The names of the tools on offer. */
  tools: string[];
  /** What each of the conversation's tool calls gave. */
  outputs: string[];
  /** How many replies the conversation has had. */
  turn: number;
  /** The criteria that a judge is asked for; empty in a call to the agent. */
  ids: string[];
}

/** A tool's name and its input. A string is sent as it is, though it may not be JSON. */
export type Use = [name: string, input?: unknown];

/** Text or tool calls become a reply in the caller's protocol; nothing becomes the default one. */
export type Answer = string | Use[] | Response | undefined;
export type Handler = (call: Call) => Answer | Promise<Answer>;

/**
 * An agent that takes one step a turn, and then repeats the last. A judge passes everything.
 *
 *     script([["load_skill", { name: "demo" }]], ({ outputs }) => outputs[0])
 */
export function script(...steps: (string | Use[] | Handler)[]): Handler {
  return (call) => {
    if (call.ids.length > 0) return undefined;
    const step = steps[call.turn] ?? steps.at(-1);
    return typeof step === "function" ? step(call) : step;
  };
}

export function verdict(ids: string[], score: number | ((id: string) => number) = 1): string {
  return JSON.stringify({
    results: ids.map((id) => ({
      id,
      reason: `because of ${id}`,
      score: typeof score === "number" ? score : score(id),
    })),
  });
}

export function failure(
  status: number,
  message: string,
  headers: HeadersInit = { "retry-after-ms": "1" },
): Response {
  return Response.json({ error: { message } }, { status, headers });
}

/** A reply in the protocol of `path`. By default it ends as a whole answer does. */
export function reply(path: string, text: string, stopReason?: string): Response {
  if (path.endsWith("/messages")) {
    return Response.json({
      content: [{ type: "text", text }],
      stop_reason: stopReason ?? "end_turn",
      usage: {
        input_tokens: 5,
        cache_read_input_tokens: 2,
        cache_creation_input_tokens: null,
        output_tokens: 3,
      },
    });
  }
  if (path.endsWith("/responses")) {
    return Response.json({
      output: [{ type: "message", role: "assistant", content: [{ type: "output_text", text }] }],
      status: stopReason ? "incomplete" : "completed",
      incomplete_details: stopReason ? { reason: stopReason } : null,
      error: null,
      usage: { input_tokens: 7, output_tokens: 3, total_tokens: 10 },
    });
  }
  return Response.json({
    choices: [{
      message: { role: "assistant", content: text },
      finish_reason: stopReason ?? "stop",
    }],
    usage: { prompt_tokens: 7, completion_tokens: 3, total_tokens: 10 },
  });
}

/** A reply that calls tools, with signed thinking that has to be sent back. */
export function toolReply(path: string, uses: Use[], stopReason?: string): Response {
  const calls = uses.map(([name, input = {}]) => ({
    id: `call_${crypto.randomUUID()}`,
    name,
    input,
    json: typeof input === "string" ? input : JSON.stringify(input),
  }));
  const usage = { input_tokens: 7, output_tokens: 3 };
  if (path.endsWith("/messages")) {
    const content = [
      { type: "thinking", thinking: "", signature: "signed" },
      ...calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
    ];
    return Response.json({ content, stop_reason: stopReason ?? "tool_use", usage });
  }
  if (path.endsWith("/responses")) {
    const output = [
      { type: "reasoning", summary: [], encrypted_content: "signed" },
      ...calls.map(({ id, name, json }) => ({
        type: "function_call",
        call_id: id,
        name,
        arguments: json,
      })),
    ];
    const incomplete_details = stopReason ? { reason: stopReason } : null;
    return Response.json({
      output,
      status: stopReason ? "incomplete" : "completed",
      incomplete_details,
      usage,
    });
  }
  const tool_calls = calls.map(({ id, name, json }) => ({
    id,
    type: "function",
    function: { name, arguments: json },
    extra_content: { google: { thought_signature: "signed" } },
  }));
  return Response.json({
    choices: [{
      message: { role: "assistant", content: null, tool_calls },
      finish_reason: stopReason ?? "tool_calls",
    }],
    usage: { prompt_tokens: 7, completion_tokens: 3, total_tokens: 10 },
  });
}

/** What a request's conversation holds, in any protocol. It throws if a call has no output. */
function conversationIn(body: Call["body"]) {
  const items: Call["body"][] = body.messages ?? body.input;
  const parts = items.flatMap((
    item,
  ) => [item, ...item.tool_calls ?? [], ...Array.isArray(item.content) ? item.content : []]);
  const outputs = parts.filter(({ type }) =>
    ["function", "tool_use", "function_call"].includes(type)
  )
    .map(({ id, call_id = id }) => {
      const { content, output } = parts.find((part) =>
        (part.tool_call_id ?? part.tool_use_id ?? (part.output && part.call_id)) === call_id
      );
      return content ?? output;
    });
  const replies = items.filter(({ role }) => role === "assistant")
    .map(({ content }) => content?.[0]?.text ?? content).filter((text) => typeof text === "string");
  return {
    prompts: items.filter(({ role, content }) => role === "user" && typeof content === "string")
      .map(({ content }) => content),
    replies,
    tools: (body.tools ?? []).map((tool: Call["body"]) => (tool.function ?? tool).name),
    outputs,
    turn: items.filter(({ role, type }) => role === "assistant" || type === "reasoning").length,
  };
}

export class ModelServer {
  calls: Call[] = [];
  /** The most calls that were in flight at once. */
  peak = 0;
  /** What a GET answers, as Ollama's /api/ps does. */
  loaded: unknown = {};
  readonly url: string;
  readonly #stop = new AbortController();
  readonly #server: Deno.HttpServer;
  #open = 0;

  /** By default the agent repeats the skill, and the judge passes everything. */
  constructor(public handler: Handler = () => undefined) {
    const options = { hostname: "127.0.0.1", port: 0, onListen() {}, signal: this.#stop.signal };
    const server = Deno.serve(options, (request) => this.#answer(request));
    this.#server = server;
    this.url = `http://127.0.0.1:${server.addr.port}`;
  }

  flags(provider = "openai"): string[] {
    return [
      "--provider",
      provider,
      "--model",
      "m",
      "--base-url",
      provider === "anthropic" ? this.url : `${this.url}/v1`,
    ];
  }

  /** The flags for each protocol in turn. */
  everyProtocol(): string[][] {
    const responses = this.flags().with(-1, `${this.url}/v1/responses`);
    return [this.flags(), this.flags("anthropic"), responses];
  }

  async #answer(request: Request): Promise<Response> {
    this.peak = Math.max(this.peak, ++this.#open);
    try {
      if (request.method === "GET") return Response.json(this.loaded);
      const body = await request.json();
      const path = new URL(request.url).pathname;
      const conversation = conversationIn(body);
      const user = conversation.prompts.at(-1);
      const system = body.instructions ?? body.system?.[0].text ??
        (body.messages?.[0].role === "system" ? body.messages[0].content : "");
      const criteria = user.startsWith("Grade the answer") ? user.split("(fully met):").at(-1) : "";
      const ids = [...criteria.matchAll(/^- (\w+): /gm)].map((match) => match[1]);
      const call = { path, headers: request.headers, body, system, user, ids, ...conversation };
      this.calls.push(call);
      const text = await this.handler(call) ?? (ids.length > 0 ? verdict(ids) : system);
      if (text instanceof Response) return text;
      return Array.isArray(text) ? toolReply(path, text) : reply(path, text);
    } finally {
      this.#open--;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    await this.#server.finished;
  }
}
