import { assert, assertEquals } from "@std/assert";
import { EXAMPLE, ExampleProject } from "./example.ts";
import { startServer } from "./server.ts";

Deno.test("on a real model, the example passes unchanged and fails after a harmful edit", async () => {
  await using server = await startServer();
  using project = new ExampleProject(server);
  console.log(`${server.model} on Ollama ${server.version}`);

  /** Runs the suite, prints its report, and gives its line of the history. */
  async function evaluate(title: string, exitCode: number) {
    const outcome = await project.evaluate("--benchmark", "benchmark.json");
    console.log(`\n== ${title}: exit code ${outcome.code}\n${outcome.stdout}`);
    outcome.exits(exitCode);

    const { tasks, taskCount, evaluatedCount } = JSON.parse(project.read("benchmark.json"));
    assertEquals([taskCount, evaluatedCount], [10, 10], "every task is judged");
    for (const { input, tokens } of tasks) assert(tokens > 0, `No tokens counted for: ${input}`);

    const history = project.read(`.agenthood/evals/history/${EXAMPLE}.jsonl`);
    return JSON.parse(history.trim().split("\n").at(-1)!);
  }

  const unchanged = [];
  for (const i of [1, 2, 3]) unchanged.push(await evaluate(`Unchanged, run ${i}`, 0));
  assertEquals(new Set(unchanged.map(({ skillHash }) => skillHash)).size, 1);

  project.useSkill("examples/harmful-edit.md");
  const edited = await evaluate("After the harmful edit", 1);
  assertEquals(edited.verdict, "regression");
  assert(edited.confirmed, "The extra trials confirm the regression");

  console.log((await project.run("eval", EXAMPLE, "--history")).exits(0).stdout);
});
