import { assertEquals, assertThrows } from "@std/assert";
import { dirname } from "@std/path/dirname";
import * as fc from "fast-check";
import { recordReader } from "../../../src/evals/recordReader.ts";
import { RunHistory } from "../../../src/mod.ts";
import {
  HISTORY,
  outcomeOf,
  plainRecord,
  Project,
  repoPath,
  repoUrl,
} from "../../support/project.ts";

const historyIn = (project: Project) => new RunHistory("demo", project.path(dirname(HISTORY)));
const line = (passRate: number, more = {}) => JSON.stringify(plainRecord(passRate, more));
const rates = (history: RunHistory) => history.load().map((run) => run.passRate);

Deno.test("RunHistory makes its folder on the first append, and no sooner", () => {
  using project = new Project();
  const history = historyIn(project);
  assertEquals(history.load(), []);
  assertEquals([...Deno.readDirSync(project.path(".agenthood"))], []);
  history.append(plainRecord(0.5));
  history.append(plainRecord(0.6));
  assertEquals(project.read(HISTORY), `${line(0.5)}\n${line(0.6)}\n`);
});

Deno.test("RunHistory.loadForSuite() filters, and clear() removes the file", () => {
  using project = new Project();
  project.seed(plainRecord(0.1), plainRecord(0.2, { suiteName: "other" }));
  const history = historyIn(project);
  assertEquals(history.loadForSuite("other").map((run) => run.passRate), [0.2]);
  history.clear();
  history.clear();
  assertEquals(project.files(".agenthood"), []);
});

Deno.test("RunHistory.historyPath() refuses a name that leads out of the folder", () => {
  assertEquals(RunHistory.historyPath("a", "/x"), "/x/a.jsonl");
  assertEquals(RunHistory.historyPath("a"), `${Deno.cwd()}/.agenthood/evals/history/a.jsonl`);
  for (const name of ["../a", "a/b", "a\\b", "..", ""]) {
    assertThrows(() => new RunHistory(name));
  }
});

Deno.test("RunHistory.load() skips malformed lines, and hides no good one", () => {
  using project = new Project();
  const lines = [
    `\ufeff${line(0.1)}`,
    "",
    "<<<<<<< HEAD",
    line(0.2),
    "=======",
    `\ufeff${line(0.3)}`,
    ">>>>>>> branch",
    "null",
    "[]",
    '{"passRate":1}',
    line(7),
    line(1, { timestamp: "soon" }),
    line(1, { tasks: [{}] }),
    line(0.4),
  ];
  project.write(HISTORY, lines.join("\r\n"));
  assertEquals(rates(historyIn(project)), [0.1, 0.2, 0.3, 0.4]);
  assertEquals(historyIn(project).read().skipped, [3, 5, 7, 8, 9, 10, 11, 12, 13]);
});

Deno.test("RunHistory.load() sorts by time, keeps ties in order, and drops merged copies", () => {
  using project = new Project();
  const late = plainRecord(0.9, { timestamp: "2026-01-02T00:00:00Z", runId: "a" });
  project.seed(
    late,
    plainRecord(0.2),
    plainRecord(0.1),
    plainRecord(0.1),
    late,
    plainRecord(0, { timestamp: "2026-01-01T01:00:00+02:00" }),
  );
  assertEquals(rates(historyIn(project)), [0, 0.2, 0.1, 0.1, 0.9]);
});

Deno.test("RunHistory.append() after a torn line loses nothing more", () => {
  using project = new Project();
  project.write(HISTORY, `${line(0.1)}\n${line(0.2).slice(0, 40)}`);
  historyIn(project).append(plainRecord(0.3));
  assertEquals(rates(historyIn(project)), [0.1, 0.3]);
});

Deno.test("RunHistory.append() refuses a record that could not be loaded", () => {
  using project = new Project();
  assertThrows(() => historyIn(project).append(plainRecord(NaN)), TypeError);
  assertThrows(
    () => historyIn(project).append(plainRecord(1, { note: "x".repeat(33 << 20) })),
    RangeError,
    "32 MiB",
  );
  assertEquals(project.history(), []);
});

Deno.test("RunHistory gives back what it was given, unknown fields included", () => {
  const text = fc.string({ unit: "binary" });
  const outcome = fc.record({
    id: fc.constantFrom("a", "b"),
    fingerprint: fc.constantFrom("f", "g"),
    passes: fc.nat(2),
    trials: fc.constant(2),
    checks: fc.array(fc.nat(2), { maxLength: 2 }),
    later: fc.boolean(),
  }, { requiredKeys: ["id", "fingerprint", "passes", "trials"], noNullPrototype: true });
  const extras = fc.record({
    version: text,
    suiteName: text,
    unknown: fc.array(text),
    tasks: fc.array(outcome),
  }, { noNullPrototype: true });
  fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.double({ min: 0, max: 1, noNaN: true }), extras)),
      (entries) => {
        using project = new Project(0);
        const records = entries.map(([rate, more]) => plainRecord(rate, more));
        for (const record of records) historyIn(project).append(record);
        assertEquals(historyIn(project).load(), records);
      },
    ),
    { seed: 1, numRuns: 60 },
  );
});

Deno.test("RunHistory takes 200 runs from each of 16 processes, all whole", async () => {
  using project = new Project();
  const script = `
    import { RunHistory } from ${JSON.stringify(repoUrl("src/mod.ts"))};
    for (let i = 0; i < 200; i++) {
      new RunHistory("demo").append({ ...${
    line(1)
  }, runId: Deno.pid + "-" + i, padding: "x".repeat(i * 50) });
    }`;
  project.write("append.ts", script);
  const command = [Deno.execPath(), "run", "-A", "--config", repoPath("deno.json"), "append.ts"];
  for (
    const outcome of await Promise.all(
      Array.from({ length: 16 }, () => outcomeOf(project.spawn(command))),
    )
  ) outcome.exits(0);
  assertEquals(project.history().length, 3200);
  assertEquals(historyIn(project).load().length, 3200);
});

Deno.test("an outcome is shared between lines only if it is equal in every field", () => {
  const plain = { id: "a", fingerprint: "f", passes: 1, trials: 2, checks: [1] };
  const changes = [
    {},
    { id: "b" },
    { fingerprint: "g" },
    { passes: 0 },
    { trials: 3 },
    { checks: [2] },
    { checks: [1, 1] },
    { timeouts: 1 },
    { theirs: 1 },
    { theirs: 2 },
  ];
  const read = recordReader();
  const outcomeOf = (task: unknown) =>
    read(JSON.stringify(plainRecord(1, { tasks: [task] })))?.tasks?.[0];
  for (const change of changes) {
    assertEquals(outcomeOf(plain) === outcomeOf(plain), true);
    assertEquals(outcomeOf({ ...plain, ...change }), { ...plain, ...change });
  }
  for (const task of [null, { ...plain, passes: 3 }]) assertEquals(outcomeOf(task), undefined);
});
