// The example skill on a model that follows it well, with a suite like most public ones.
import { assert } from "@std/assert";
import { EXAMPLE, ExampleProject } from "./example.ts";
import { startServer } from "./server.ts";

const check = (type: string, pattern: string, description: string) => (
  { type, pattern, description, scope: "subject" }
);

const task = (id: string, prompt: string, type: string) => ({
  id,
  prompt,
  assertions: [
    check("regex", `^${type}\\b`, "type"),
    check("regex", "^\\w+\\([^)]+\\)!?:", "scope"),
    check("not_regex", "^[A-Z]", "lower case"),
    check("not_regex", "\\.$", "no full stop"),
    check("regex", "^.{1,60}$", "short"),
  ],
});

const SUITE = [
  task("csv", "Add CSV export to the reports.", "feat"),
  task("typo", "Fix a typo in the settings.", "fix"),
  task("guide", "Document the setup steps in the guide.", "docs"),
  task("crash", "The uploader crashed on empty files, and no longer does.", "fix"),
];

Deno.test("on a real model, ten unchanged runs pass, and taking out the scope fails", async () => {
  await using server = await startServer({ repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct" });
  using project = new ExampleProject(server);
  project.write(`skills/${EXAMPLE}/evals/evals.json`, { evals: SUITE });
  for (let run = 1; run <= 10; run++) {
    const { stdout } = (await project.evaluate()).exits(0);
    console.log(`Run ${run}: ${stdout.match(/\d+ extra trials?/) ?? "no extra trial"}`);
    console.log(stdout.trim().split("\n").at(-1));
  }

  const path = `skills/${EXAMPLE}/SKILL.md`;
  const withoutScope = project.read(path).replace(/^- Give the area.*\n/m, "")
    .replace(/^(assistant: \w+)\(\w+\)/gm, "$1");
  project.write(path, withoutScope);
  const { stdout } = (await project.evaluate()).exits(1).says("The edit to the skill");
  console.log(stdout);
  assert(/Broken .*\(scope/.test(stdout));

  const blame = await project.run("blame", EXAMPLE, ...server.flags, "--max-tokens", "300");
  console.log(`blame exited ${blame.code}:\n${blame.stdout}`);
});
