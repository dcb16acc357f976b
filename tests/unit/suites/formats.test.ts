import { assert, assertEquals, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { readGrader } from "../../../src/suites/formats/caseGraders.ts";
import { readEvalsJson } from "../../../src/suites/formats/evalsJson.ts";
import { ALIASES, CHECK_TYPES } from "../../../src/suites/formats/evalsJsonKeys.ts";
import { readAgenthoodSuite } from "../../../src/suites/formats/strict.ts";
import { InputError } from "../../../src/support/errors.ts";

const caseOf = (fields: unknown) => readEvalsJson([fields], "evals").tasks[0];

Deno.test("readEvalsJson() gives one shape for every spelling", () => {
  const expected = readEvalsJson({
    evals: [{ id: 1, prompt: "p", expected_output: "r", assertions: ["a"] }],
  }, "evals");
  const spellings = [
    [{ question: "p", ground_truth: "r", expectations: [{ text: "a" }] }],
    {
      cases: [{
        id: "1",
        task: "p",
        expected_output: "r",
        expected_behavior: [{ description: "a" }],
        files: null,
      }],
    },
    { evals: [{ input: "p", expected_output: "r", assertions: ["a"], expectations: ["a"] }] },
    [{ prompt: "p", expected_output: "r", assertions: [{ type: "vibes", description: "a" }] }],
  ];
  for (const json of spellings) {
    assertEquals(readEvalsJson(json, "evals"), expected);
  }
});

Deno.test("readEvalsJson() judges a case with no checks against its reference", () => {
  assertEquals(caseOf({ prompt: "p", expected_output: "r" }).metrics, ["answer_correctness"]);
});

Deno.test("readEvalsJson() lets an author's keys pass, but not a near miss", () => {
  const suite = readEvalsJson([{
    prompt: "p",
    assertions: ["a"],
    trap: "x",
    expected_language: "en",
  }], "evals");
  assertEquals(suite.warnings?.keys, new Set(["trap", "expected_language"]));
  for (const key of ["asserts", "expectation", "expected_ouput", "file", "promtp"]) {
    assertThrows(
      () => caseOf({ prompt: "p", assertions: ["a"], [key]: ["b"] }),
      InputError,
      "Did you mean",
    );
  }
});

Deno.test("readEvalsJson() never drops a key that changes a check's meaning", () => {
  const read = (check: unknown) => caseOf({ prompt: "p", assertions: [check] }).checks[0];
  assertThrows(
    () => read({ type: "contains", value: "x", negate: "true" }),
    InputError,
    "true or false",
  );
  assertThrows(
    () => read({ type: "contains", valeu: "x", description: "d" }),
    InputError,
    '"value"',
  );
  assertThrows(() => read({ type: "contains", value: "x", min_count: 3 }), InputError, "setting");
  assert(read({ check: "Names the price", negate: true }).negated);
  assert(read({ type: "file_exists", path: "a", exists: false }).negated);
  assertEquals(read({ type: "contains", value: "x", ignore_case: true }).label, "matches /x/i");
  assertEquals(["2", null].map((weight) => read({ text: "a", weight }).weight), [2, 1]);
  assertThrows(() => read({ text: "a", weight: "n/a" }), InputError, "weight");
});

Deno.test("readEvalsJson() names every case that it refuses", () => {
  const cases = [
    { id: "a", prompt: "p" },
    { prompt: "p", assertions: ["ok"] },
    { id: "c", prompt: "p", assertions: [{ type: "vibes" }] },
  ];
  const { message } = assertThrows(() => readEvalsJson({ evals: cases }, "evals"), InputError);
  assert(
    /evals\[0\] \(case "a"\): there is nothing to judge.*evals\[2\] \(case "c"\)/
      .test(message),
    message,
  );
});

Deno.test("readAgenthoodSuite() names the place of a mistake, and the nearest key", () => {
  const read = (task: unknown, more = {}) => () =>
    readAgenthoodSuite({ name: "s", tasks: [task], ...more });
  assertThrows(
    read({ input: "i", expectedOutpt: "x" }),
    InputError,
    'tasks[0]: unknown key "expectedOutpt". Did you mean "expectedOutput"?',
  );
  assertThrows(
    read({ input: "i", assertions: [{ type: "regex", target: "(" }] }),
    InputError,
    "tasks[0].assertions[0]: Invalid regular",
  );
  assertThrows(
    read({ input: "i", assertions: [{ type: "contains" }] }),
    InputError,
    'needs a "target"',
  );
  assertThrows(
    read({ input: "i", assertions: [{ type: "file_exists", path: "../x" }] }),
    InputError,
    "out of the workspace",
  );
  assertThrows(
    read({ input: "i", expectedOutput: "x" }, { metrics: [] }),
    InputError,
    "nothing to judge",
  );
  assertThrows(
    read({ input: 3, expectedOutput: "x" }),
    InputError,
    "tasks[0].input: expected text",
  );
});

Deno.test("the suite readers keep every case or refuse clearly, whatever they are given", () => {
  const junk = fc.oneof(fc.string(), fc.jsonValue({ maxDepth: 1 }));
  const withKeys = (keys: readonly string[], value: fc.Arbitrary<unknown>) =>
    fc.dictionary(fc.constantFrom(...keys), value, { maxKeys: 3 });
  const check = fc.tuple(
    fc.constantFrom(...CHECK_TYPES.keys()),
    withKeys([
      ...ALIASES.prose,
      ...ALIASES.regex,
      ...ALIASES.literal,
      ...ALIASES.path,
      "flags",
      "command",
    ], junk),
  )
    .map(([type, fields]) => ({ type, ...fields }));
  const entry = fc.tuple(
    fc.array(fc.oneof(check, fc.string()), { maxLength: 2 }),
    withKeys(["id", "files", "tags", "expectedOutput", "input"], junk),
  )
    .map(([assertions, fields]) => ({ input: "p", assertions, ...fields }));
  let accepted = 0;
  fc.assert(
    fc.property(fc.array(entry, { maxLength: 2 }), junk, (cases, other) => {
      for (
        const read of [
          () => readEvalsJson(cases, "s"),
          () => readAgenthoodSuite({ name: "s", tasks: cases }),
        ]
      ) {
        try {
          const { tasks } = read();
          assertEquals(tasks.length, cases.length);
          assert(tasks.every(({ checks, metrics }) => checks.length + metrics.length > 0));
          accepted++;
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
        }
      }
      assertThrows(() => readAgenthoodSuite(other), InputError);
    }),
    { seed: 1, numRuns: 3000 },
  );
  assert(accepted > 100);
});

Deno.test("readEvalsJson() gives a machine the content_ and _phrase checks", () => {
  const { checks } = caseOf({
    prompt: "p",
    assertions: [
      { type: "content_contains", value: "a", description: "Has a" },
      { type: "content_regex", value: "b+", description: "Has b" },
      { type: "contains_phrase", phrase: "c d", text: "Has c" },
    ],
  });
  assertEquals(checks.map(({ test }) => test.kind === "answer" && test.search.patterns), [
    [{ literal: "a" }],
    [{ regex: { source: "b+", flags: "" } }],
    [{ literal: "c d" }],
  ]);
});

Deno.test("readEvalsJson() reads rules by their keys, and a prose check's threshold", () => {
  const { checks } = caseOf({
    prompt: "p",
    assertions: [{ text: "Is kind", threshold: 0.9 }],
    must_not: [{ type: "contains", value: "x" }],
    forbidden_behaviors: ["guessing"],
    required_sections: ["Risks"],
    should_trigger: true,
  });
  assertEquals(checks[0].test, { kind: "prose", text: "Is kind", threshold: 0.9 });
  assertEquals(checks.slice(1).map(({ label, negated }) => [label, negated]), [
    ['must not: contains "x"', true],
    ["forbidden behaviors: guessing", false],
    ["required sections: Risks", false],
  ]);
});

Deno.test("a grader needs the skill if its arm says so, or else if it checks for the skill", () => {
  const table: [Record<string, unknown>, byDefault: boolean][] = [
    [{ type: "regex", pattern: "a" }, false],
    [{ type: "llm", criteria: "a" }, false],
    [{ type: "file_exists", path: "a" }, false],
    [{ type: "tool_used", tool: "Bash" }, false],
    [{ type: "tool_used", tool: "Skill" }, true],
  ];
  for (const [fields, byDefault] of table) {
    const needsSkill = (arm?: string) => readGrader({ name: "g", ...fields, arm }).needsSkill;
    assertEquals(
      [undefined, "with-only", "both"].map(needsSkill),
      [byDefault, true, false],
      JSON.stringify(fields),
    );
    assertThrows(() => needsSkill("neither"), InputError, "arm");
  }
});
