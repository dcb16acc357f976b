// A model on loopback that plays a script, in whichever protocol a CLI speaks.

/** A tool call, in no CLI's own words. Paths are relative to the workspace. */
export type Action =
  | { tool: "read"; path: string }
  | { tool: "write"; path: string; content: string }
  | { tool: "shell"; command: string }
  | { tool: "skill"; name: string }
  | { tool: "subagent"; prompt: string };

export type Failure = "badKey" | "noQuota" | "unknownModel" | "rateLimit" | "serverError";
export type Turn = Action | { text: string } | { failure: Failure };

/** A list is played from its start in each conversation, and its last turn repeats. */
export type Script = Turn[] | ((request: ModelRequest) => Turn | Promise<Turn>);

export interface ToolCall {
  name: string;
  input: Record<string, unknown>;
}

export interface ModelRequest {
  path: string;
  headers: Headers;
  body: string;
  /** The names of the tools on offer. */
  tools: string[];
  /** How many tool results the conversation holds. */
  results: number;
}

export interface Protocol {
  /** Whether a path asks for a reply. Any other gets a 404. */
  serves(path: string): boolean;
  /** Answers what else a CLI asks of its maker, such as a new token. */
  other?(path: string, body: string): Response | undefined;
  read(body: string): Pick<ModelRequest, "tools" | "results">;
  /** Reports USAGE. */
  reply(content: { text: string } | ToolCall & { id: string }, request: ModelRequest): Response;
  /** The error as the maker's service words it. */
  fail(failure: Failure): Response;
}

/** What every reply says that it used. */
export const USAGE = { input: 100, output: 10 };

/** Server-sent events, each named by its `type` if it has one. */
export function eventStream(events: (Record<string, unknown> | string)[]): Response {
  const frames = events.map((event) =>
    typeof event === "string"
      ? `data: ${event}\n\n`
      : `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`
  );
  return new Response(frames.join(""), { headers: { "content-type": "text/event-stream" } });
}

export class ScriptedModel {
  script: Script = [{ text: "done" }];
  /** Every request for a reply. */
  requests: ModelRequest[] = [];
  readonly url: string;
  readonly #server: Deno.HttpServer<Deno.NetAddr>;

  constructor(readonly protocol: Protocol, readonly callFor: (action: Action) => ToolCall) {
    const options = { hostname: "127.0.0.1", port: 0, onListen() {} };
    this.#server = Deno.serve(options, (request) => this.#answer(request));
    this.url = `http://127.0.0.1:${this.#server.addr.port}`;
  }

  /** Whether any request held this text. */
  saw(text: string): boolean {
    return this.requests.some(({ body }) => body.includes(text));
  }

  async #answer(incoming: Request): Promise<Response> {
    const { protocol, script } = this;
    const path = new URL(incoming.url).pathname;
    const body = await incoming.text();
    if (incoming.method !== "POST" || !protocol.serves(path)) {
      return protocol.other?.(path, body) ?? new Response(null, { status: 404 });
    }
    const request = { path, headers: new Headers(incoming.headers), body, ...protocol.read(body) };
    const id = `call_${this.requests.push(request)}`;
    const turn = Array.isArray(script)
      ? script[Math.min(request.results, script.length - 1)]
      : await script(request);
    if ("failure" in turn) return protocol.fail(turn.failure);
    return protocol.reply("text" in turn ? turn : { id, ...this.callFor(turn) }, request);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }
}
