import { assert, assertEquals } from "@std/assert";
import { credentialsIn, Secrets } from "../../../src/support/secrets.ts";
import { excerpt } from "../../../src/support/text.ts";

const KEY = "sk-proj-a1b2c3d4e5f6g7h8";

function hiding(...values: string[]): Secrets {
  const secrets = new Secrets();
  for (const value of values) secrets.add(value);
  return secrets;
}

Deno.test("a secret is hidden in each form that it can take", () => {
  const secret = 'pa"ss/word one\nsecond  line';
  const secrets = hiding(secret);
  const inJson = JSON.stringify(secret).slice(1, -1);
  for (const form of [secret, inJson, encodeURIComponent(secret), excerpt(secret, 99)]) {
    assertEquals(secrets.redact(`<${form}> <${form}>`), "<[redacted]> <[redacted]>");
    assert(secrets.areIn(form));
  }
  assertEquals(secrets.redact("second  line"), "[redacted]");
  assert(!secrets.areIn("second  line"));
});

Deno.test("a secret is hidden whole when it holds another, or was cut short", () => {
  assertEquals(hiding(KEY, `${KEY}-more`).redact(`${KEY}-more`), "[redacted]");
  assertEquals(hiding(KEY).redact(excerpt(KEY, 10)), "[redacted]");
  assertEquals(hiding(KEY).redact(excerpt(KEY, 9)), "sk-proj-…");
});

Deno.test("placeholders are not secrets", () => {
  const secrets = hiding("123456", "lm-studio", " 7654321 ");
  assertEquals(secrets.redact("123456 lm-studio 7654321"), "123456 lm-studio [redacted]");
});

Deno.test("the key and the credentials in the URL of a provider are hidden", () => {
  const baseUrl = "https://someone:p%40ssword@host.test/deployments/abcdef123456" +
    "?code=querycode&api-version=2024-01-01";
  const secrets = new Secrets().addEntries([[{ apiKey: KEY, baseUrl }]]);
  const basic = btoa("someone:p%40ssword");
  for (const text of [KEY, "someone", "p@ssword", "abcdef123456", "querycode", basic]) {
    assertEquals(secrets.redact(text), "[redacted]");
  }
  assertEquals(secrets.redact("deployments 2024-01-01"), "deployments 2024-01-01");
});

Deno.test("JSON is redacted, apart from the keys that identify a run", () => {
  const json = hiding(KEY).redactedJson({ answers: [KEY], fingerprint: KEY, agent: KEY });
  assertEquals(JSON.parse(json), { answers: ["[redacted]"], fingerprint: KEY, agent: KEY });
});

Deno.test("credentials are told from other variables", () => {
  const long = "abcdefghijklmnop";
  const cases: [name: string, value: string, secrets: string[]][] = [
    ["my_api_key", "short", ["short"]],
    ["GITHUB_TOKEN", long, [long]],
    ["GITHUB_TOKEN", long.slice(1), []],
    ["DB_PASSWORD", "hunter22", ["hunter22"]],
    ["DB_PASSWORD", "postgres", []],
    ["TOKEN_FILE", long, []],
    ["PUBLIC_KEY", long, []],
    ["SSH_KEY", `/home/${long}`, []],
    ["REMOTE", `https://${long}@host.test`, [long]],
    ["DATABASE", "db://me:hunter%402@host.test", ["hunter%402", "hunter@2"]],
    ["DATABASE", "Server=a;Password=hunter22", ["hunter22"]],
  ];
  for (const [name, value, secrets] of cases) {
    assertEquals(credentialsIn(name, value).values, secrets, `${name}=${value}`);
  }
  assertEquals(credentialsIn("DATABASE", "db://me:letters@host.test").inContext, ["me:letters@"]);
});
