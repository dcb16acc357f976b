// Finds credentials, by their names and their shapes, and hides them in text.

import { ELLIPSIS, excerpt } from "./text.ts";
import { isObject } from "./values.ts";

/**
 * A shorter value is taken for a placeholder, such as `EMPTY`. Hiding it would damage ordinary
 * text.
 */
const SHORTEST_SECRET = 7;
/** This many characters at the start of a key only name its kind, as `sk-proj-` does. */
const PUBLIC_START = 8;
export const REDACTED = "[redacted]";

/** Dummy keys that the manuals of local model servers tell users to set. */
const PLACEHOLDER = /^(lm-?studio|not-needed|anything|sk-no-key-required)$/i;
/** Matches a segment of a URL's path that may be a token, but not `openai` or a model's name. */
const TOKEN_IN_PATH = /^(?=.*\d).*[a-z\d]{12}|^sk-|secret|token/i;
/**
 * The JSON keys that identify a run. They are never redacted, because a changed value would
 * silently stop runs from being compared.
 */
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
  /**
   * Pieces of secrets. They are hidden too, but `areIn` ignores them, since a piece can be as
   * harmless as `-----BEGIN PRIVATE KEY-----`.
   */
  readonly #fragments = new Set<string>();

  /** Adds a secret, and the forms that it takes in JSON, in a URL and in a one-line excerpt. */
  add(value: string | undefined): void {
    const secret = value?.trim() ?? "";
    if (secret.length < SHORTEST_SECRET || PLACEHOLDER.test(secret)) return;
    this.#values.add(secret);
    this.#values.add(JSON.stringify(secret).slice(1, -1));
    this.#values.add(encodeURIComponent(secret));
    this.#values.add(excerpt(secret, Infinity));
    // A program's output is redacted one line at a time, so each line of a secret must match by
    // itself.
    for (const line of secret.split("\n").map((line) => line.trim())) {
      if (line !== secret && line.length >= SHORTEST_SECRET) this.#fragments.add(line);
    }
  }

  /**
   * Adds the `apiKey` and `baseUrl` of each entry. Call it before validating the entries, because a
   * validation error quotes the bad value.
   */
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

  /** Adds the credentials in the environment, since any agent could print them. */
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
    // Replace the longest first. If one secret contains another, part of it would otherwise stay
    // visible.
    return [...secrets.filter((secret) => text.includes(secret)), ...starts]
      .sort((a, b) => b.length - a.length)
      .reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  }

  /** Whether a whole secret is in the text. */
  areIn(text: string): boolean {
    return [...this.#values].some((secret) => text.includes(secret));
  }

  /** A value as JSON, with its strings redacted one by one so that the JSON stays valid. */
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

/**
 * Finds the places where an excerpt cut a secret short. Returns each visible start, with its
 * ellipsis.
 */
function startsIn(text: string, secret: string): string[] {
  const shortest = secret.slice(0, Math.min(PUBLIC_START, secret.length >> 1) + 1);
  const starts = new Set<string>();
  for (let at = -1; (at = text.indexOf(shortest, at + 1)) >= 0;) {
    const [start, ...rest] = text.slice(at, at + secret.length).split(ELLIPSIS);
    if (rest.length > 0 && secret.startsWith(start)) starts.add(start + ELLIPSIS);
  }
  return [...starts];
}

/**
 * A value that is only possibly a secret must be this long. Short ones, such as `postgres`, are
 * often ordinary words too.
 */
const SHORTEST_TOKEN = 16;
/** A shorter password still counts if it mixes letters with digits or signs, which words do not. */
const SHORT_PASSWORD = /^(?=.*[a-z])(?=.*[^a-z\s._-]).{8,}$/i;

const API_KEY = /API_?KEY$/;
const PASSWORD = /PASSWORD|PASSWD|PASSPHRASE|SECRET(?!AR)|_(PASS|PWD)$/;
const TOKEN = /(^|_)(\w*KEYS?|\w*TOKEN|PAT|CREDENTIALS?|WEBHOOK)(_|$)|(^|_)AUTH(ORIZATION)?$/;
/**
 * A variable with such a name describes a secret, such as where it is kept, but does not hold it.
 */
const ABOUT_A_SECRET =
  /_(FILE|PATH|DIR|NAME|ID|ARN|TYPE|HEADER|PREFIX|REGION|STORE|PROVIDER|BACKEND|COMMAND|HELPER)$|(?<!WEBHOOK)_(URL|URI|ENDPOINT)$/;
/** Names that end in `KEY` but are not credentials. */
const OTHER_KEY =
  /(^|_)(PUBLIC|PUBLISHABLE|CACHE|SORT|PARTITION|FOREIGN|PROJECT|ISSUE|OBJECT)_KEYS?$/;
/**
 * A value that is the path of a file. A leading slash is not enough, since Base64 can start with
 * one.
 */
const LOCATION = /^(~|\.{1,2}|[A-Z]:)[\\/]|^\/(home|Users|root|etc|run|var|tmp|opt|usr|mnt)\//;

const USER_INFO = /\w:\/\/([^\s:/@]*)(?::([^\s/]+))?@/g;
/** A part of a query or of a connection string, such as `;Password=…`. */
const PARAMETER = /[?&; ](\w+)=([^\s;&]+)/g;

export interface Credentials {
  /** Secrets to hide wherever they appear. */
  values: string[];
  /** Passwords that look like ordinary words. They are hidden only in the form `user:password@`. */
  inContext: string[];
}

/** The credentials in a variable: its whole value, or parts of a URL or a connection string. */
export function credentialsIn(name: string, value: string): Credentials {
  const values = isSecret(name, value) ? [value] : [];
  const inContext: string[] = [];
  for (const [, user, password] of value.matchAll(USER_INFO)) {
    if (password === undefined) {
      if (user.length >= SHORTEST_TOKEN) values.push(user);
    } else if (isSecret("PASSWORD", password)) {
      values.push(password, percentDecoded(password));
    } else if (password !== user) inContext.push(`${user}:${password}@`);
  }
  for (const [, key, part] of ` ${value}`.matchAll(PARAMETER)) {
    if (isSecret(key, part)) values.push(part);
  }
  return { values, inContext };
}

function percentDecoded(text: string): string {
  return new URLSearchParams(`text=${text.replace(/[+&]/g, encodeURIComponent)}`).get("text")!;
}

function isSecret(spelling: string, value: string): boolean {
  const name = spelling.toUpperCase();
  if (API_KEY.test(name)) return true;
  if (ABOUT_A_SECRET.test(name) || OTHER_KEY.test(name) || LOCATION.test(value)) return false;
  const isLong = value.length >= SHORTEST_TOKEN;
  return PASSWORD.test(name) ? isLong || SHORT_PASSWORD.test(value) : isLong && TOKEN.test(name);
}
