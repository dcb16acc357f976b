import { assertEquals } from "@std/assert";
import { delay } from "@std/async/delay";
import { Project, SUITE } from "../support/project.ts";
import { failure, ModelServer } from "../support/server.ts";

const counting = (prompt_tokens: number, completion_tokens = 5) => () =>
  Response.json({
    choices: [{ message: { content: "[t0]" }, finish_reason: "stop" }],
    usage: { prompt_tokens, completion_tokens },
  });

Deno.test("a prompt that a local server cut to fit its context stops the run", async () => {
  using project = new Project(1);
  project.skill([], "word ".repeat(3000));
  await using server = new ModelServer(counting(1500));
  server.loaded = { models: [{ name: "m:latest", context_length: 1500 }] };
  const run = (provider: string) => project.eval(...server.flags(provider), "--no-record");
  (await run("ollama")).exits(3).says("context of 1500 tokens", "OLLAMA_CONTEXT_LENGTH", "stopped");
  server.handler = counting(1400, 200);
  (await run("ollama")).exits(3).says("pushed the prompt out");
  server.handler = counting(1400);
  (await run("ollama")).exits(0);
  server.handler = counting(4096);
  server.loaded = { models: [{ name: "m", context_length: 4096 }] };
  for (const provider of ["openai", "groq"]) {
    (await run(provider)).exits(3).says("context of 4096 tokens");
  }
  server.loaded = {};
  server.handler = counting(1024);
  (await run("openai")).exits(3).says("context of 1024 tokens");
  server.handler = counting(4096);
  (await run("openai")).exits(0);
});

Deno.test("a server that cannot load its model stops the run at once", async () => {
  using project = new Project(8);
  await using server = new ModelServer(() => failure(500, "llama runner process has terminated"));
  (await project.eval(...server.flags("ollama"), "--concurrency", "1")).exits(3)
    .says("can run this model", "Mend that and run again");
  assertEquals(server.calls.length, 1);
});

Deno.test("calls wait their turn for Ollama outside the timeout", async () => {
  using project = new Project(8);
  await using server = new ModelServer(() => delay(20).then(() => undefined));
  (await project.eval(...server.flags("ollama"))).exits(0);
  assertEquals(server.peak, 1);
  project.env.OLLAMA_NUM_PARALLEL = "2";
  const pair = Promise.withResolvers<undefined>();
  server.handler = () => (server.peak > 1 && pair.resolve(undefined), pair.promise);
  (await project.eval(...server.flags("ollama"))).exits(0);
  assertEquals(server.peak, 2);
});

for (const [provider, field] of [["ollama", "response_format"], ["anthropic", "output_config"]]) {
  Deno.test(`the judge asks ${provider} for a form of reply, until that is refused`, async () => {
    using project = new Project();
    project.write(SUITE, ["a", "b"].map((prompt) => ({ prompt, assertions: ["is kind"] })));
    await using server = new ModelServer();
    const asked = async () => {
      server.calls = [];
      (await project.eval(...server.flags(provider), "--concurrency", "1")).exits(0);
      return server.calls.map(({ body }) => field in body);
    };
    assertEquals(await asked(), [false, true, false, true]);
    server.handler = ({ body }) => field in body ? failure(400, "not supported") : undefined;
    assertEquals(await asked(), [false, true, false, false, false]);
  });
}
