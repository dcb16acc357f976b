import { ModelServer, script } from "../support/server.ts";
import { Project } from "../support/project.ts";

const checking = (...assertions: object[]) => [{ id: "a", input: "Go.", assertions }];
const REPORTING = [
  "--command",
  `echo '{"tool":"Bash","input":{"command":"npm test"}}' >> "$SKILLTRACK_TRANSCRIPT"; echo done`,
];

Deno.test("a tool check is unjudged if no calls are reported, or the tool is withheld", async () => {
  using project = new Project();
  await using server = new ModelServer(script("Done."));
  project.suite(checking({ type: "tool_used", tool: "shell" }));
  (await project.eval(...REPORTING)).exits(0).says("100");
  (await project.eval("--command", "echo done")).exits(3).says("reported none");
  (await project.eval(...server.flags())).exits(3).says("--allow-shell");
});

Deno.test("a long input is searched whole, and skill_loaded offers the skill", async () => {
  using project = new Project();
  const content = `${"x".repeat(20_000)}TODO${"x".repeat(20_000)}`;
  await using server = new ModelServer(
    script([["load_skill", { name: "demo" }]], [["write_file", { path: "a", content }]], "Done."),
  );
  project.suite(
    checking({ type: "skill_loaded" }, { type: "tool_used", tool: "write", input_match: "TODO" }),
  );
  (await project.eval(...server.flags(), "--json")).exits(0).says('"passRate": 1');
});

Deno.test("a command check reads the answer and the transcript", async () => {
  using project = new Project();
  project.suite(checking(
    { type: "command", target: 'grep -qx done "$SKILLTRACK_ANSWER"' },
    {
      type: "command",
      target: `grep -q '"input":{"command":"npm test"}' "$SKILLTRACK_TRANSCRIPT"`,
    },
  ));
  (await project.eval(...REPORTING, "--allow-commands", "--json")).exits(0).says('"passRate": 1');
  (await project.eval("--command", "echo done", "--allow-commands")).exits(3).says("reported none");
});
