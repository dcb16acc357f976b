import { assertEquals, assertThrows } from "@std/assert";
import { defaultSuitePaths } from "../../../src/suites/find.ts";
import { readAgenthoodSuite } from "../../../src/suites/formats/strict.ts";
import { tasksOfShard } from "../../../src/suites/load.ts";
import { isSuite, readSuite } from "../../../src/suites/registry.ts";
import { join, pathFrom, resolve } from "../../../src/support/paths.ts";
import { withTempDir } from "../../../src/support/tempDir.ts";

Deno.test("a suite's content decides its format", () =>
  withTempDir((dir) => {
    const path = join(dir, "file.json");
    const read = (json: unknown) => {
      Deno.writeTextFileSync(path, JSON.stringify(json));
      return readSuite(path);
    };
    const cases = [{ input: "i", expectedOutput: "o" }];
    const table: [unknown, name: string, isTriggers?: true][] = [
      [cases, "file"],
      [{ name: "own", evals: cases }, "file"],
      [{ name: "own", tasks: cases }, "own"],
      [{ name: "own", queries: [{ query: "q", should_trigger: true }] }, "file", true],
    ];
    for (const [json, name, isTriggers] of table) {
      const suite = read(json);
      assertEquals([suite.name, suite.isTriggers], [name, isTriggers]);
    }
    assertThrows(() => read({ stimuli: [] }), Error, "a Vally suite");
    assertThrows(() => readSuite(dir), Error, "no folder in it has a prompt.md");
    assertEquals([path, dir, join(dir, "none")].map(isSuite), [true, false, false]);
    return Promise.resolve();
  }));

Deno.test("the usual places of all formats are tried before any other", () => {
  const root = resolve("/no-such-project");
  const paths = defaultSuitePaths(root, { name: "s", dir: join(root, "s") }).map((path) =>
    pathFrom(root, path)
  );
  assertEquals(paths.slice(0, 3), [
    "s/evals/evals.json",
    "evals/benchmarks/s.json",
    "s/evals.json",
  ]);
  assertEquals(paths.at(-1), "s/evals");
});

Deno.test("the strict format refuses a key that would have no effect", () => {
  const table: [object, string][] = [
    [{ type: "contains", target: "a", flags: "i" }, '"flags" has no effect on "contains"'],
    [{ type: "regex", target: "a", path: "p" }, 'use the type "file_contains"'],
    [{ type: "json", max: 1 }, 'use the type "tool_used"'],
    [{ type: "skill_loaded", target: "a" }, '"target" has no effect on "skill_loaded". Drop it.'],
    [{ type: "contains", target: "" }, 'needs a "target"'],
  ];
  for (const [assertion, message] of table) {
    const suite = { name: "n", tasks: [{ input: "i", assertions: [assertion] }] };
    assertThrows(() => readAgenthoodSuite(suite), Error, message);
  }
});

Deno.test("shards share out every task once, whatever the suite's order", () => {
  const tasks = [..."dbeac"].map((fingerprint) => ({ fingerprint }));
  const share = (index: number) =>
    tasksOfShard(tasks, { index, count: 2 }).map(({ fingerprint }) => fingerprint).join("");
  assertEquals([share(1), share(2)], ["eac", "db"]);
});
