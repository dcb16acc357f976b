/** Shorter values are placeholders, such as `EMPTY`, and occur in plain text. */
const SHORTEST_SECRET = 7;
/** What is only perhaps a secret must be this long: `postgres` is a word too. */
const SHORTEST_TOKEN = 16;
const TOKEN_VARIABLE = /(^|_)(TOKEN|SECRET|SECRET_ACCESS_KEY|PASSWORD)$/i;

const secrets = new Set<string>();

/** Hides `value` in everything that this process prints or stores. */
export function keepSecret(value: string | undefined): void {
  const secret = value?.trim() ?? "";
  if (secret.length < SHORTEST_SECRET) return;
  secrets.add(secret);
  secrets.add(JSON.stringify(secret).slice(1, -1));
  secrets.add(encodeURIComponent(secret));
}

/** Hides the parts of a URL that can hold a credential. */
export function keepUrlSecrets(text: string | undefined): void {
  if (text === undefined || !URL.canParse(text)) return;
  const url = new URL(text);
  // A long path segment may be a token; a short one is `v1` or `openai`.
  const tokens = url.pathname.split("/").filter((part) =>
    part.length >= SHORTEST_TOKEN
  );
  for (const part of [url.username, url.password, ...tokens]) {
    keepSecret(part);
    keepSecret(new URLSearchParams(`decoded=${part}`).get("decoded")!);
  }
  for (const [name, value] of url.searchParams) {
    if (!name.endsWith("version")) keepSecret(value);
  }
  if (url.username || url.password) {
    keepSecret(btoa(`${url.username}:${url.password}`));
  }
}

/** Hides the credentials in the environment, which any agent can echo. */
export function keepEnvironmentSecrets(): void {
  for (const [name, value] of Object.entries(Deno.env.toObject())) {
    const isToken = TOKEN_VARIABLE.test(name) && value.length >= SHORTEST_TOKEN;
    if (isToken || /API_?KEY$/i.test(name)) keepSecret(value);
    else if (name.endsWith("_BASE_URL")) keepUrlSecrets(value);
  }
}

export function redact(text: string): string {
  // Longest first, or a secret that holds another would be left in part.
  return [...secrets].filter((secret) => text.includes(secret))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}

/** The environment variables that hold a secret. */
export function secretVariables(): string[] {
  return Object.entries(Deno.env.toObject()).filter(([, value]) =>
    redact(value) !== value
  ).map(([name]) => name);
}
