/** Shorter values are placeholders, such as `EMPTY`, and occur in plain text. */
const SHORTEST_SECRET = 7;
/** What is only perhaps a secret must be this long: `postgres` is a word too. */
const SHORTEST_TOKEN = 16;
const TOKEN_VARIABLE = /(^|_)(TOKEN|SECRET|SECRET_ACCESS_KEY|PASSWORD)$/i;

/** The keys that local servers tell their users to give. */
const PLACEHOLDER = /^(lm-?studio|not-needed|anything|sk-no-key-required)$/i;
/** Unlike `openai` or a model's name, a path segment such as this may be a token. */
const TOKEN_IN_PATH = /^(?=.*\d).*[a-z\d]{12}|^sk-|secret|token/i;
/** What runs are told apart by. To redact it would silently break every comparison. */
const IDENTITY = new Set([
  "member",
  "suiteName",
  "skillPath",
  "skillHash",
  "suiteHash",
  "runId",
  "fingerprint",
  "agent",
  "judge",
]);

/** The values to keep out of everything that is printed, stored or sent to a judge. */
export class Secrets {
  readonly #values = new Set<string>();

  add(value: string | undefined): void {
    const secret = value?.trim() ?? "";
    if (secret.length < SHORTEST_SECRET || PLACEHOLDER.test(secret)) return;
    this.#values.add(secret);
    this.#values.add(JSON.stringify(secret).slice(1, -1));
    this.#values.add(encodeURIComponent(secret));
  }

  /** Adds the parts of a URL that can hold a credential. */
  addUrl(text: string | undefined): void {
    if (text === undefined || !URL.canParse(text)) return;
    const url = new URL(text);
    const tokens = url.pathname.split("/").filter((part) => TOKEN_IN_PATH.test(part));
    for (const part of [url.username, url.password, ...tokens].filter(Boolean)) {
      this.add(part);
      this.add(new URLSearchParams(`decoded=${part}`).get("decoded")!);
    }
    for (const [name, value] of url.searchParams) {
      if (!name.endsWith("version")) this.add(value);
    }
    if (url.username || url.password) this.add(btoa(`${url.username}:${url.password}`));
  }

  /** Adds the credentials in the environment, which any agent can echo. */
  addEnvironment(): this {
    for (const [name, value] of Object.entries(Deno.env.toObject())) {
      const isToken = TOKEN_VARIABLE.test(name) && value.length >= SHORTEST_TOKEN;
      if (isToken || /API_?KEY$/i.test(name)) this.add(value);
      else if (/^(OPENAI|ANTHROPIC)_BASE_URL$/.test(name)) this.addUrl(value);
    }
    return this;
  }

  redact(text: string): string {
    // Longest first, or a secret that holds another would be left in part.
    return [...this.#values].filter((secret) => text.includes(secret))
      .sort((a, b) => b.length - a.length)
      .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
  }

  areIn(text: string): boolean {
    return this.redact(text) !== text;
  }

  /** JSON in which every text is redacted, and the structure is left whole. */
  redactedJson(value: unknown, indent?: number): string {
    const hide = (key: string, item: unknown): unknown =>
      typeof item === "string" && !IDENTITY.has(key) ? this.redact(item) : item;
    return JSON.stringify(value, this.#values.size > 0 ? hide : undefined, indent);
  }
}
