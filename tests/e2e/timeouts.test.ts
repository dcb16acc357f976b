import { assertEquals } from "@std/assert";
import { Project } from "../support/project.ts";
import { ModelServer } from "../support/server.ts";

/** It hangs once on a task for each file in hangs/ whose name starts with the task's id. */
function slowAgent(project: Project, hangs: string[]) {
  for (const name of hangs) project.write(`hangs/${name}`, "");
  const script = `for file in ${project.path("hangs")}/"$(grep -o 't[0-9]$' | tail -1)"-*; do
    if [ -e "$file" ]; then rm "$file"; sleep 600; fi; done; cat "$SKILLTRACK_SKILL"`;
  return ["--command", script, "--timeout"];
}

const timeoutsOf = (project: Project) =>
  project.history().at(-1).tasks.map((task: { timeouts?: number }) => task.timeouts ?? 0);

Deno.test("timeouts outlast every --resume, until --timeout is raised", async () => {
  using project = new Project();
  (await project.eval(...slowAgent(project, []), "60")).exits(0);
  project.write("skills/demo/notes.md", "Think for longer.");
  const agent = slowAgent(project, ["t0-a", "t0-b", "t1-a"]);
  (await project.eval(...agent, "2")).exits(3);
  (await project.eval(...agent, "2", "--resume")).exits(3);
  for (let again = 0; again < 2; again++) {
    (await project.eval(...agent, "2", "--resume")).exits(3)
      .says("only after trials were cut off in t0, t1", "raise --timeout");
    assertEquals(timeoutsOf(project), [2, 1, 0, 0]);
  }
  (await project.eval(...agent, "2", "--resume", "--max-tokens", "99999")).exits(3);
  (await project.eval(...agent, "60", "--resume")).exits(0);
  assertEquals(timeoutsOf(project), [0, 0, 0, 0]);
});

Deno.test("a timeout within the threshold is named, and passes", async () => {
  using project = new Project(10);
  (await project.eval(...slowAgent(project, []), "60")).exits(0);
  const agent = slowAgent(project, ["t3-a"]);
  (await project.eval(...agent, "2")).exits(3);
  (await project.eval(...agent, "2", "--resume")).exits(0).says(
    "Cut off     t3, at the time or token limit",
  );
});

Deno.test("replies that were cut off count too, until --max-tokens is raised", async () => {
  using project = new Project();
  await using server = new ModelServer();
  const run = (...args: string[]) => project.eval(...server.flags(), "--max-tokens", ...args);
  (await run("100")).exits(0);
  server.handler = () =>
    Response.json({ choices: [{ message: { content: "[" }, finish_reason: "length" }] });
  (await run("100")).exits(3);
  server.handler = () => undefined;
  (await run("100", "--resume", "--timeout", "900")).exits(3).says("--max-tokens");
  assertEquals(timeoutsOf(project), [1, 1, 1, 1]);
  (await run("200", "--resume")).exits(0);
});

Deno.test("a judge that is cut off is not told to raise --max-tokens", async () => {
  using project = new Project();
  project.suite([{ id: "a", input: "a", expectedOutput: "a" }], { metrics: ["relevance"] });
  await using server = new ModelServer();
  server.handler = () =>
    Response.json({ choices: [{ message: { content: "{" }, finish_reason: "length" }] });
  const judge = server.flags().map((arg) => arg.replace(/^--/, "--judge-"));
  const { output } = (await project.eval("--command", "echo a", ...judge)).exits(3).says(
    "judge: its reply was cut off",
  );
  assertEquals(output.includes("--max-tokens"), false);
});
