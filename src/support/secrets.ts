import { credentialsIn, percentDecoded } from "./credentials.ts";
import { ELLIPSIS, excerpt } from "./text.ts";
import { isObject } from "./values.ts";

/** Shorter values are placeholders, such as `EMPTY`, and occur in plain text. */
const SHORTEST_SECRET = 7;
/** This much of a key's start names only its kind, as `sk-proj-` does. */
const PUBLIC_START = 8;
export const REDACTED = "[redacted]";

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
  "versionHash",
  "suiteHash",
  "runId",
  "fingerprint",
  "agent",
  "judge",
]);

/** The values to keep out of everything that is printed, stored or sent to a judge. */
export class Secrets {
  readonly #values = new Set<string>();
  /** Hidden too, but no sign of a secret: one may be `-----BEGIN PRIVATE KEY-----`. */
  readonly #fragments = new Set<string>();

  add(value: string | undefined): void {
    const secret = value?.trim() ?? "";
    if (secret.length < SHORTEST_SECRET || PLACEHOLDER.test(secret)) return;
    this.#values.add(secret);
    this.#values.add(JSON.stringify(secret).slice(1, -1));
    this.#values.add(encodeURIComponent(secret));
    this.#values.add(excerpt(secret, Infinity));
    // A program's output is redacted a line at a time.
    for (const line of secret.split("\n").map((line) => line.trim())) {
      if (line !== secret && line.length >= SHORTEST_SECRET) this.#fragments.add(line);
    }
  }

  /** Adds the `apiKey` and `baseUrl` of each entry. Call it before validation, which quotes values. */
  addEntries(entries: unknown[]): this {
    for (const { apiKey, baseUrl } of entries.flat().filter(isObject)) {
      if (apiKey) this.add(String(apiKey));
      if (baseUrl) this.addUrl(String(baseUrl));
    }
    return this;
  }

  /** Adds the parts of a URL that can hold a credential. */
  addUrl(text: string | undefined): void {
    if (text === undefined || !URL.canParse(text)) return;
    const url = new URL(text);
    const tokens = url.pathname.split("/").filter((part) => TOKEN_IN_PATH.test(part));
    for (const part of [url.username, url.password, ...tokens].filter(Boolean)) {
      this.add(part);
      this.add(percentDecoded(part));
    }
    for (const [name, value] of url.searchParams) {
      if (!name.endsWith("version")) this.add(value);
    }
    if (url.username || url.password) this.add(btoa(`${url.username}:${url.password}`));
  }

  /** Adds the credentials in the environment, which any agent can echo. */
  addEnvironment(): this {
    for (const [name, value] of Object.entries(Deno.env.toObject())) {
      const { values, inContext } = credentialsIn(name, value);
      for (const secret of values) this.add(secret);
      for (const text of inContext) this.#fragments.add(text);
      if (/^(OPENAI|ANTHROPIC)_BASE_URL$/.test(name)) this.addUrl(value);
    }
    return this;
  }

  /** Hides each secret, also where an excerpt has cut it short. */
  redact(text: string): string {
    const secrets = [...this.#values, ...this.#fragments];
    const starts = text.includes(ELLIPSIS) ? secrets.flatMap((one) => startsIn(text, one)) : [];
    // Longest first, or a secret that holds another would be left in part.
    return [...secrets.filter((secret) => text.includes(secret)), ...starts]
      .sort((a, b) => b.length - a.length)
      .reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  }

  /** Whether a whole secret is in the text. */
  areIn(text: string): boolean {
    return [...this.#values].some((secret) => text.includes(secret));
  }

  /** JSON in which every text is redacted, and the structure is left whole. */
  redactedJson(value: unknown, indent?: number): string {
    const hide = (key: string, item: unknown): unknown =>
      typeof item === "string" && !IDENTITY.has(key) ? this.redact(item) : item;
    return JSON.stringify(
      value,
      this.#values.size + this.#fragments.size > 0 ? hide : undefined,
      indent,
    );
  }
}

/** What excerpts have left of a secret in a text, each with its ellipsis. */
function startsIn(text: string, secret: string): string[] {
  const shortest = secret.slice(0, Math.min(PUBLIC_START, secret.length >> 1) + 1);
  const starts = new Set<string>();
  for (let at = -1; (at = text.indexOf(shortest, at + 1)) >= 0;) {
    const [start, ...rest] = text.slice(at, at + secret.length).split(ELLIPSIS);
    if (rest.length > 0 && secret.startsWith(start)) starts.add(start + ELLIPSIS);
  }
  return [...starts];
}
