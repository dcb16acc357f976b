// A stand-in for a model service, speaking all three HTTP protocols on loopback.

export interface Call {
  path: string;
  headers: Headers;
  // deno-lint-ignore no-explicit-any
  body: any;
  system: string;
  user: string;
  /** The criteria that a judge is asked for; empty in a call to the agent. */
  ids: string[];
}

/** Text becomes a reply in the caller's protocol; nothing becomes the default one. */
export type Handler = (
  call: Call,
) => string | Response | undefined | Promise<string | Response | undefined>;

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
      const user = (body.messages ?? body.input).at(-1).content;
      const system = body.instructions ?? body.system?.[0].text ??
        (body.messages?.length > 1 ? body.messages[0].content : "");
      const criteria = user.startsWith("Grade the answer") ? user.split("(fully met):").at(-1) : "";
      const ids = [...criteria.matchAll(/^- (\w+): /gm)].map((match) => match[1]);
      const call = { path, headers: request.headers, body, system, user, ids };
      this.calls.push(call);
      const text = await this.handler(call) ?? (ids.length > 0 ? verdict(ids) : system);
      if (text instanceof Response) return text;
      return reply(path, text);
    } finally {
      this.#open--;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    await this.#server.finished;
  }
}
