// What only gemini needs.
import { assert, assertEquals } from "@std/assert";
import { SUITE, task } from "../support/project.ts";
import { fixture as gemini, logInWithGoogle } from "./clis/gemini.ts";
import { generated } from "./protocols/generateContent.ts";
import { FAIL, PASS, Rig } from "./rig.ts";
import { eventStream, USAGE } from "./scriptedModel.ts";
import { shownCalls } from "./shown.ts";

/** One task, with these files in its workspace. */
function attach(rig: Rig, input: string, files: Record<string, unknown>) {
  for (const [path, text] of Object.entries(files)) {
    rig.project.write(`skills/demo/evals/${path}`, text);
  }
  const { assertions } = task("pass");
  rig.project.write(SUITE, [{ prompt: input, files: Object.keys(files), assertions }]);
}

Deno.test("gemini: is offered the shell, and denied it even after plan mode", async () => {
  await using rig = new Rig({
    ...gemini,
    callFor: (action) =>
      action.tool === "skill"
        ? { name: action.name, input: { reason: "To plan.", plan_filename: "plan.md" } }
        : gemini.callFor(action),
  });
  rig.model.script = ({ body, results }) => {
    const plans = /[^\s`"]+\/plans/.exec(body)?.[0];
    return ([
      { tool: "skill", name: "enter_plan_mode" },
      { tool: "write", path: `${plans}/plan.md`, content: "A plan.\n" },
      { tool: "skill", name: "exit_plan_mode" },
      { tool: "shell", command: "touch made" },
    ] as const)[results] ?? FAIL;
  };
  // It is no script of the skill's, so the failure is graded.
  assertEquals((await rig.eval("--json")).json.record.passRate, 0);
  assert(rig.model.requests[0].tools.includes("run_shell_command"));
  assertEquals((await shownCalls(rig)).map(({ status }) => status), ["ok", "ok", "ok", "denied"]);
});

Deno.test("gemini: may pipe and redirect with --allow-shell", async () => {
  await using rig = new Rig(gemini);
  rig.model.script = [{ tool: "shell", command: "expr 6 \\* 7 > a; sed s/$/-ok/ < a | cat" }, PASS];
  (await rig.eval("--allow-shell")).exits(0);
  assert(rig.model.saw("42-ok"));
});

Deno.test("gemini: takes the user's --allowed-tools in place of our rules", async () => {
  await using rig = new Rig(gemini);
  rig.model.script = [{ tool: "shell", command: "expr 4200 + 42" }, PASS];
  (await rig.eval("--agent-arg=--allowed-tools=run_shell_command(expr)")).exits(0);
  assert(rig.model.saw("4242"));
});

Deno.test("gemini: takes @ before a file of the workspace as text", async () => {
  await using rig = new Rig(gemini);
  const input = "See @notes.txt,\n  @generalist and !{id}";
  attach(rig, input, { "notes.txt": "CANARY" });
  for (const flags of [[], ["--no-isolate"]]) (await rig.eval(...flags)).exits(0);
  assert(rig.model.requests.every(({ body }) => body.includes(JSON.stringify(input).slice(1, -1))));
  assert(!rig.model.saw("CANARY"));
});

Deno.test("gemini: keeps the user's model, whatever .env is in or above the workspace", async () => {
  await using rig = new Rig(gemini, gemini.storedLogins["a key in ~/.gemini/.env"]);
  attach(rig, "Do it.", { ".env": "GEMINI_MODEL=attached\n" });
  rig.project.write("temp/.gemini/.env", "GEMINI_MODEL=above\n");
  (await rig.eval()).exits(0);
  assert(rig.model.requests[0].path.includes("users-own-model"));
});

Deno.test("gemini: is not given a policy or a .env that a task attaches", async () => {
  await using rig = new Rig(gemini);
  attach(rig, "Do it.", { ".gemini/policies/all.toml": "" });
  (await rig.eval()).exits(2).says("sets up an agent CLI");
  attach(rig, "Do it.", { ".env": "GEMINI_MODEL=attached\n" });
  (await rig.eval("--no-isolate")).exits(3).says(".env", "--allow-shell");
  assertEquals(rig.model.requests, []);
});

Deno.test("gemini: counts the tokens of a subagent", async () => {
  await using rig = new Rig({
    ...gemini,
    callFor: (action) =>
      action.tool === "skill"
        ? { name: "complete_task", input: { result: { response: "Done." } } }
        : gemini.callFor(action),
  });
  rig.model.script = ({ tools, results }) =>
    tools.includes("complete_task")
      ? { tool: "skill", name: "complete_task" }
      : results === 0
      ? { tool: "subagent", prompt: "Help." }
      : PASS;
  const { report } = (await rig.eval("--json")).exits(0).json;
  assertEquals([rig.model.requests.length, report.tasks[0].tokens], [
    3,
    3 * (USAGE.input + USAGE.output),
  ]);
});

Deno.test("gemini: a reply that was cut off is unjudged", async () => {
  const reply = () => eventStream([generated({ text: "[pa" }, "MAX_TOKENS")]);
  await using rig = new Rig({ ...gemini, protocol: { ...gemini.protocol, reply } });
  (await rig.eval()).exits(3).says("cut off");
});

Deno.test("gemini: stops the run when its Google login is gone", async () => {
  await using rig = new Rig(gemini, logInWithGoogle);
  rig.project.remove("home/.gemini/oauth_creds.json");
  (await rig.eval("--timeout", "60")).exits(3).says("log in");
});
