import { assert, assertEquals } from "@std/assert";
import { Project, SUITE } from "../support/project.ts";

/** A judge that gives every criterion one score, and keeps its prompt. */
function judgeOf(project: Project, score: number, slip = "") {
  const results = ["c1", "c2", "c3", "answer_correctness"].map((id) =>
    JSON.stringify({ id, reason: "Seen.", score })
  );
  project.write("verdict.txt", `{"results":[${results}${slip}]}`);
  const [prompt, verdict] = ["prompt.txt", "verdict.txt"].map((name) => project.path(name));
  return ["--judge-command", `cat > ${prompt}; cat ${verdict}`];
}

/** Runs one case, and gives whether it passed and the whole report. */
async function graded(project: Project, fields: object, command: string, ...args: string[]) {
  project.write(SUITE, { evals: [{ prompt: "p", ...fields }] });
  const run = (await project.eval("--command", command, "--json", "--no-record", ...args)).exits(0);
  const checks = [...run.stdout.matchAll(/"label": "(?:[^"\\]|\\.)*",\s*"passed": (\w+)/g)];
  return { run, passed: checks.map(([, passed]) => passed === "true") };
}

Deno.test("negate turns a prose check around, and the judge is not told to do so too", async () => {
  using project = new Project();
  const assertions = [{ text: "Is rude", negate: true }, {
    type: "semantic",
    value: "Sorry",
    not: true,
  }];
  for (const score of [0, 1]) {
    const { passed } = await graded(project, { assertions }, "echo hi", ...judgeOf(project, score));
    assertEquals(passed, [score === 0, score === 0]);
    assert(!project.read("prompt.txt").includes("negate"));
  }
});

Deno.test("a verdict with a trailing comma is judged", async () => {
  using project = new Project();
  const judge = judgeOf(project, 1, ",");
  assertEquals((await graded(project, { assertions: ["Greets"] }, "echo hi", ...judge)).passed, [
    true,
  ]);
});

Deno.test("a case's rules are judged, beside its expected output", async () => {
  using project = new Project();
  const fields = {
    expected_output: "A plan",
    must_not: ["Swear"],
    expected_repo_state: ["Is clean"],
  };
  const { passed } = await graded(project, fields, "echo hi", ...judgeOf(project, 0));
  assertEquals(passed, [false, false, false]);
  assert(project.read("prompt.txt").includes("avoids this (must_not): Swear"));
});

Deno.test("input_files are attached", async () => {
  using project = new Project();
  project.write("skills/demo/evals/in/a.txt", "marmalade");
  const fields = {
    input_files: ["in/a.txt"],
    assertions: [{ type: "contains", value: "marmalade" }],
  };
  const command = 'cat "$SKILLTRACK_WORKSPACE/in/a.txt"; true';
  assertEquals((await graded(project, fields, command)).passed, [true]);
});

Deno.test("the judge sees the settings of a check of an unknown type", async () => {
  using project = new Project();
  const assertions = [{ type: "word_limit", most: 137, text: "Is short" }];
  const { run } = await graded(project, { assertions }, "echo hi", ...judgeOf(project, 1));
  run.says('"word_limit" is unknown');
  assert(project.read("prompt.txt").includes('"most":137'));
});

Deno.test("globs see into tools' folders, but a package's files earn no pass", async () => {
  using project = new Project();
  const command = 'cd "$SKILLTRACK_WORKSPACE"; mkdir -p node_modules/x __pycache__; ' +
    "touch node_modules/x/a.test.js __pycache__/a.pyc";
  const assertions = [
    ["file_not_exists", "node_modules/*"],
    ["file_not_exists", "**/*.pyc"],
    ["file_not_exists", "**/*.js"],
    ["file_exists", "**/*.test.js"],
    ["file_exists", "node_modules/**/*.js"],
    ["file_exists", "**/*.pyc"],
  ].map(([type, path]) => ({ type, path }));
  const { passed } = await graded(project, { assertions }, command);
  assertEquals(passed, [false, false, false, false, true, true]);
});

Deno.test("composed and decomposed accents are the same text, in answers, files and names", async () => {
  using project = new Project();
  for (const [wanted, given] of [["NFC", "NFD"], ["NFD", "NFC"]]) {
    const [value, word] = ["crème".normalize(wanted), "crème".normalize(given)];
    const assertions = [
      ...["contains", "exact", "regex"].map((type) => ({ type, value })),
      { type: "file_contains", path: `${value}.txt`, value },
      { type: "not_contains", value },
    ];
    const command = `echo ${word} | tee "$SKILLTRACK_WORKSPACE/${word}.txt"`;
    const { passed } = await graded(project, { assertions }, command);
    assertEquals(passed, [true, true, true, true, false]);
  }
});

Deno.test("a failure names the invisible character that caused it", async () => {
  using project = new Project();
  const assertions = [
    { type: "contains", value: "a:b" },
    { type: "file_contains", path: "f", value: "5 kg" },
  ];
  const command = `printf 'x\u200d\na:\u200bb 5\u00a0kg' | tee "$SKILLTRACK_WORKSPACE/f"`;
  const { run, passed } = await graded(project, { assertions }, command);
  assertEquals(passed, [false, false]);
  run.says(
    "the answer holds an invisible U+200B at line 2, column 3",
    "f holds an invisible U+00A0",
  );
});

Deno.test("a pattern that matches any text gets a note, and one that can fail does not", async () => {
  using project = new Project();
  const [vacuous, sound] = [["notes|", "(fix)?", "^.*"], ["^\\d*$", "^(?!.*TODO)", "a+"]];
  const assertions = [...vacuous, ...sound].map((target) => ({ type: "regex", target }));
  project.suite([{ input: "p", assertions }]);
  const { output } = (await project.eval("--command", "echo hi", "--dry-run")).exits(0);
  assertEquals(
    [...output.matchAll(/The pattern "(.*?)" matches/g)].map(([, source]) => source),
    vacuous,
  );
});

Deno.test("another tool's suite is refused by name", async () => {
  using project = new Project();
  const suites = {
    "waza": "name: a\nconfig: {}\ntasks: ['tasks/*.yaml']",
    "Vally": "stimuli: []",
    "dotnet": "scenarios: []",
    "promptfoo": "prompts: [a]\nproviders: [echo]",
    "is YAML": "evals: [",
  };
  for (const [name, text] of Object.entries(suites)) {
    project.write("eval.yaml", text);
    (await project.eval("--suite", "eval.yaml", "--command", "cat")).exits(2).says(name);
  }
});
