// What only opencode needs.
import { assert, assertEquals } from "@std/assert";
import { fixture } from "./clis/opencode.ts";
import { FAIL, PASS, Rig } from "./rig.ts";
import type { Turn } from "./scriptedModel.ts";

const CONFIG = ".config/opencode/opencode.json";

Deno.test("opencode: keeps the user's model, and a key in a file beside the config", async () => {
  await using rig = new Rig(fixture, () => {});
  rig.write(".config/opencode/key.txt", "secret-in-a-file");
  rig.write(
    `${CONFIG}c`,
    '// mine\n{"provider": {"scripted": {"options": {"apiKey": "{file:./key.txt}"}}},}',
  );
  (await rig.eval()).exits(0);
  const [{ body, headers }] = rig.model.requests;
  assertEquals(JSON.parse(body).model, "users-own-model");
  assertEquals(headers.get("authorization"), "Bearer secret-in-a-file");
});

Deno.test("opencode: offers the shell, but runs nothing that its rules would let through", async () => {
  await using rig = new Rig(fixture);
  rig.merge(CONFIG, { agent: { build: { permission: { bash: "allow" } } } });
  const ran = rig.project.path("ran");
  const commands = [`> ${ran}`, `sh -c 'touch ${ran}'`];
  rig.model.script = [...commands.map((command): Turn => ({ tool: "shell", command })), PASS];
  for (const flags of [[], ["--no-isolate"]]) {
    (await rig.eval(...flags)).exits(0);
    const { stdout } = await rig.project.run("show", "demo", "--json");
    assertEquals(stdout.match(/"status": ?"denied"/g)?.length, 2);
  }
  assert(rig.model.requests.every(({ tools }) => tools.includes("bash")));
  assert(!rig.project.files().includes("ran"));
});

Deno.test("opencode: sees that a subagent with a long session was denied the script", async () => {
  await using rig = new Rig(fixture);
  rig.script("skills/demo/scripts/run.sh", "true");
  rig.tasks("The outer task.");
  const outer: Turn[] = [{ tool: "subagent", prompt: "The inner task." }];
  const inner: Turn[] = [
    { tool: "write", path: "long.md", content: "A line.\n".repeat(100_000) },
    { tool: "shell", command: "sh .agents/skills/demo/scripts/run.sh" },
  ];
  rig.model.script = ({ body, results }) =>
    (body.includes("The outer task.") ? outer : inner)[results] ?? FAIL;
  (await rig.eval()).exits(3).says("scripts/run.sh", "--allow-shell");
});

Deno.test("opencode: names a model that it does not list", async () => {
  await using rig = new Rig(fixture);
  (await rig.eval("--model", "scripted/typo")).exits(3).says("scripted/typo", "--model");
  assertEquals(rig.model.requests, []);
});

Deno.test("opencode: cannot write to a repository that holds the temporary folder", async () => {
  await using rig = new Rig(fixture);
  await rig.project.commit();
  rig.model.script = [{ tool: "write", path: rig.project.path("outside.md"), content: "x" }, PASS];
  (await rig.eval()).exits(0);
  assert(!rig.project.files().includes("outside.md"));
});
