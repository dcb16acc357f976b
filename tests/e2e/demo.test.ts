import { assertEquals } from "@std/assert";
import { outcomeOf, Project, repoPath } from "../support/project.ts";

Deno.test("the demo improves, regresses, recovers, converges, and catches a vague description", async () => {
  using project = new Project();
  const { stdout } = (await outcomeOf(
    project.spawn([Deno.execPath(), "run", "-A", repoPath("examples/demo.ts")]),
  ))
    .exits(0).says("stand-in", "BLAME: 1 of 7 hunks", "Converged: yes", "Trend: ceiling");
  assertEquals(stdout.match(/(?<=exit code )\d/g)?.join(""), "000100001");
});
