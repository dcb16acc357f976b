import { assertEquals, assertThrows } from "@std/assert";
import { outcomeOf } from "../../../src/evals/run.ts";
import { readAgenthoodBenchmark } from "../../../src/importers/agenthood.ts";
import { importedRunOf } from "../../../src/importers/imported.ts";
import { InputError } from "../../../src/support/errors.ts";

const done = (input: string, passed: boolean | null) => ({ input, status: "completed", passed });

/** The passes and trials of each task, given the tasks of each file. */
async function countsOf(...benchmarks: unknown[][]) {
  const files = benchmarks.map((tasks, i) => ({
    ...readAgenthoodBenchmark({ suite: "s", tasks }),
    path: `${i}.json`,
    realPath: `${i}.json`,
    hash: `${i}`,
  }));
  const run = await importedRunOf(files, { member: "demo", version: "0.0.0" }, {});
  return run.tasks.map(outcomeOf).map(({ passes, trials }) => `${passes}/${trials}`);
}

Deno.test("tasks with one input stay apart in a benchmark, and are paired across files", async () => {
  const twins = [done("a", true), done("a", false)];
  assertEquals(await countsOf(twins), ["1/1", "0/1"]);
  assertEquals(await countsOf(twins, twins), ["2/2", "0/2"]);
  assertEquals(await countsOf([...twins, done("a#2", true)]), ["1/1", "0/1", "1/1"]);
});

Deno.test("a benchmark's task is judged only if it was completed and graded", async () => {
  const tasks = [
    done("a", true),
    done("b", null),
    { input: "c", status: "error", passed: false },
    { input: "d", status: "unevaluated", passed: true },
  ];
  assertEquals(await countsOf(tasks), ["1/1", "0/0", "0/0", "0/0"]);
});

Deno.test("a benchmark's pass rate must be what its tasks add up to, if all were judged", () => {
  const tasks = [done("a", true), done("b", false), done("c", false)];
  const read = (passRate: number | null, ...more: unknown[]) =>
    readAgenthoodBenchmark({ suite: "s", passRate, tasks: [...tasks, ...more] });
  for (const rate of [null, 0.33, 1 / 3]) assertEquals(read(rate).rows.length, 3);
  for (const rate of [0, 0.34, 1]) assertThrows(() => read(rate), InputError, "passRate");
  assertEquals(read(0.25, done("d", null)).rows.length, 4);
});
