import { assert, assertEquals } from "@std/assert";
import { Project, SUITE } from "../support/project.ts";
import { startServer } from "./server.ts";

const ROUTES = [
  ["ollama", "/v1/chat/completions"],
  ["anthropic", "/v1/messages"],
  ["openai", "/v1/responses"],
];

Deno.test("a real server takes an agent's and a judge's request in every protocol", async (t) => {
  await using server = await startServer();
  for (const [provider, path] of ROUTES) {
    await t.step(path, async () => {
      using project = new Project();
      project.skill([], "Answer in one word.");
      project.write(SUITE, [{ prompt: "Say hello.", assertions: ["Is a greeting"] }]);
      const statuses: number[] = [];
      const bodies: string[] = [];
      // Between the two, to see that no request is refused and then reworded.
      await using relay = Deno.serve(
        { hostname: "127.0.0.1", port: 0, onListen() {} },
        async (request) => {
          if (request.method === "GET") return fetch(`http://${server.host}/api/ps`);
          const body = await request.text();
          bodies.push(body);
          // A small judge can go on for thousands of tokens, so its limit is lowered on the way.
          const capped = body.replace(/"max_tokens":\d{4,}/, '"max_tokens":400');
          const response = await fetch(`http://${server.host}${path}`, {
            method: "POST",
            body: capped,
            signal: AbortSignal.timeout(60_000),
          });
          statuses.push(response.status);
          return response;
        },
      );
      const url = `http://127.0.0.1:${relay.addr.port}${path}`;
      const flags = ["--provider", provider, "--model", server.model, "--base-url", url];

      // A small model may ramble, or give no verdict, so the run need not exit 0.
      const { json } = await project.eval(...flags, "--max-tokens", "200", "--json");
      const [task] = json.report.tasks;
      assert(task.output.length > 0 && task.tokens > 0, "The answer and its tokens are read");
      assert(bodies[1].includes("json_schema"), "The judge asks for structured output");
      assertEquals(new Set(statuses), new Set([200]));
    });
  }
});

Deno.test("a prompt that a real server cuts stops the run in every protocol", async () => {
  await using server = await startServer({ contextLength: 512 });
  using project = new Project(1);
  project.skill([], "Answer in one short word, and be kind.\n".repeat(60));
  for (const [provider, path] of ROUTES) {
    const url = `http://${server.host}${path}`;
    const flags = ["--provider", provider, "--model", server.model, "--base-url", url];
    (await project.eval(...flags, "--max-tokens", "5")).exits(3)
      .says("cut the prompt to fit a context of 512 tokens");
  }
});
