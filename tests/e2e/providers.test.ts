import { assertEquals } from "@std/assert";
import { outcomeOf, Project, SUITE } from "../support/project.ts";
import { failure, ModelServer, reply, verdict } from "../support/server.ts";

const AVOIDS = { prompt: "p", assertions: [{ type: "not_contains", value: "legacy" }] };
const JUDGED = { prompt: "p", assertions: ["is kind"] };
const MODEL = ["--model", "m", "--no-record"];

Deno.test("thinking is neither an answer nor a verdict", async () => {
  using project = new Project();
  const assertions = [...AVOIDS.assertions, { type: "json" }, "is kind"];
  project.write(SUITE, [{ prompt: "p", assertions }]);
  await using server = new ModelServer();
  for (const flags of server.everyProtocol()) {
    for (const open of ["<think>\n", ""]) {
      server.handler = ({ ids }) =>
        ids.length > 0
          ? `${open}${verdict(ids, 0)}\n</think>\n${verdict(ids)}`
          : `${open}Avoid legacy.\n</think>\n\n{}`;
      const { record } = (await project.eval(...flags, "--no-record", "--json")).exits(0).json;
      assertEquals(record.passRate, 1);
    }
  }
  server.handler = ({ ids }) => `<think>${verdict(ids)}</think>{}`;
  (await project.eval(...server.flags())).exits(3).says("no readable verdict");
});

Deno.test("a reply that the provider stopped is unjudged, from an agent or a judge", async () => {
  using project = new Project();
  const reasons = ["refusal", "content_filter", "pause_turn", "never_heard_of"];
  project.write(SUITE, [...reasons.map((prompt) => ({ ...AVOIDS, prompt })), JUDGED]);
  await using server = new ModelServer(({ path, user, ids }) => {
    if (ids.length > 0) return reply(path, verdict(ids), "refusal");
    if (reasons.includes(user)) return reply(path, "", user);
  });
  for (const flags of server.everyProtocol()) {
    const outcome = (await project.eval(...flags, "--no-record", "--json")).exits(3);
    assertEquals(outcome.json.record.passRate, -1);
    outcome.says("judge: the server ended the reply", "never_heard_of");
  }
});

Deno.test("a server that asks for Responses gets it from then on", async () => {
  using project = new Project(3);
  await using server = new ModelServer(({ path }) =>
    path.endsWith("/responses")
      ? undefined
      : failure(404, "This model is only supported in v1/responses.")
  );
  (await project.eval(...server.flags(), "--concurrency", "1")).exits(0).says(
    "100.0%",
    "30 tokens",
  );
  assertEquals(
    server.calls.map(({ path }) => path),
    ["/v1/chat/completions", ...Array(3).fill("/v1/responses")],
  );
});

Deno.test("an Azure deployment of a reasoning model gets its key and its token field", async () => {
  using project = new Project(2);
  project.env.OPENAI_API_KEY = "azure-key-1234";
  await using server = new ModelServer(({ body, headers }) => {
    if (headers.get("api-key") !== "azure-key-1234") return failure(401, "no key");
    if ("max_tokens" in body) return failure(400, "Use 'max_completion_tokens' instead.");
  });
  const flags = server.flags().with(-1, `${server.url}/openai/deployments/m?api-version=1`);
  (await project.eval(...flags, "--max-tokens", "50", "--concurrency", "1")).exits(0);
  assertEquals(server.calls.map(({ body }) => body.max_completion_tokens), [undefined, 50, 50]);
  // A name that shows a reasoning model needs no refusal.
  server.calls = [];
  (await project.eval(...flags.with(3, "o3"), "--max-tokens", "50")).exits(0);
  assertEquals(server.calls.map(({ body }) => body.max_completion_tokens), [50, 50]);
});

Deno.test("a judge on Messages has room to think, if its model allows that", async () => {
  using project = new Project();
  project.write(SUITE, [JUDGED]);
  await using server = new ModelServer(({ path, ids, body }) =>
    ids.length > 0 && body.max_tokens < 16_000 ? reply(path, "", "max_tokens") : undefined
  );
  (await project.eval(...server.flags("anthropic"))).exits(0);
  server.handler = ({ body }) =>
    body.max_tokens > 8192 ? failure(400, "max_tokens: too many for this model") : undefined;
  (await project.eval(...server.flags("anthropic"))).exits(0);
  assertEquals("output_config" in server.calls.at(-1)!.body, true);
});

Deno.test("ANTHROPIC_AUTH_TOKEN is a bearer token, unless there is a key", async () => {
  using project = new Project(1);
  await using server = new ModelServer();
  project.env.ANTHROPIC_AUTH_TOKEN = "gateway-token";
  (await project.eval(...server.flags("anthropic"))).exits(0);
  project.env.ANTHROPIC_API_KEY = "anthropic-key";
  (await project.eval(...server.flags("anthropic"))).exits(0);
  assertEquals(
    server.calls.map(({ headers }) => [headers.get("authorization"), headers.get("x-api-key")]),
    [["Bearer gateway-token", null], [null, "anthropic-key"]],
  );
});

Deno.test("an address in the environment is read as its maker's SDK reads it", async () => {
  using project = new Project(1);
  await using server = new ModelServer();
  const { host, port } = new URL(server.url);
  const cases = [
    ["groq", "GROQ_BASE_URL", server.url, "/openai/v1"],
    ["groq", "GROQ_BASE_URL", `${server.url}/openai/v1`, "/openai/v1"],
    ["ollama", "OLLAMA_HOST", `:${port}`, "/v1"],
    ["ollama", "OLLAMA_HOST", `${host}/path`, "/path/v1"],
    ["ollama", "OLLAMA_HOST", `${server.url}/path/v1/`, "/path/v1"],
  ];
  for (const [provider, name, value, base] of cases) {
    project.env[name] = value;
    (await project.eval("--provider", provider, ...MODEL)).exits(0);
    assertEquals(server.calls.at(-1)!.path, `${base}/chat/completions`);
  }
});

Deno.test("a server on this machine is not called through a proxy", async () => {
  using project = new Project(2);
  await using proxy = new ModelServer();
  await using server = new ModelServer(({ system }) => system + " ".repeat(1 << 20));
  project.env.HTTP_PROXY = project.env.all_proxy = proxy.url;
  (await project.eval(...server.flags())).exits(0).says("100.0%");
  assertEquals([proxy.calls.length, server.calls.length], [0, 2]);
});

Deno.test("a certificate from an unknown authority stops the run, and DENO_CERT mends it", async () => {
  using project = new Project(1);
  const request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1";
  (await outcomeOf(project.spawn([
    "sh",
    "-c",
    `${request} -subj /CN=ca -keyout ca.key -out ca.pem && ` +
    `${request} -subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key ` +
    "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  ]))).exits(0);
  const tls = { cert: project.read("cert.pem"), key: project.read("key.pem") };
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {}, ...tls },
    () => reply("/chat/completions", "[t0]"),
  );
  const flags = ["--provider", "openai", "--base-url", `https://127.0.0.1:${server.addr.port}`];
  (await project.eval(...flags, ...MODEL)).exits(3).says("DENO_CERT");
  project.env.DENO_CERT = project.path("ca.pem");
  (await project.eval(...flags, ...MODEL)).exits(0);
});
