import { assertEquals } from "@std/assert";
import { Project, SKILL, SUITE } from "../support/project.ts";
import { startServer } from "./server.ts";

Deno.test("on a real server, a skill longer than the context stops the run", async () => {
  await using server = await startServer({ contextLength: 512 });
  using project = new Project(1);
  project.write(SKILL, "Answer in one short word, and be kind.\n".repeat(100));
  (await project.eval(...server.flags, "--max-tokens", "5")).exits(3)
    .says("cut the prompt to fit a context of 512 tokens");
});

Deno.test("on a real server, a small model gives readable verdicts", async () => {
  await using server = await startServer();
  using project = new Project();
  project.write(SUITE, [{ prompt: "Say hello.", assertions: ["Is a greeting", "Is in English"] }]);
  const judge = server.flags.map((arg) => arg.replace(/^--/, "--judge-"));
  const { record } =
    (await project.eval("--command", "echo Hello!", ...judge, "--repeat", "4", "--json")).exits(0)
      .json;
  console.log(record.tasks);
  assertEquals(record.tasks[0].trials, 4);
});
