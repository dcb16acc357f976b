import { assert, assertEquals, assertMatch } from "@std/assert";
import { serveChooser } from "../../examples/standInChooser.ts";
import { ECHO_SKILL, HISTORY, ids, Project, SKILL, task } from "../support/project.ts";
import { ModelServer } from "../support/server.ts";

/** Answers with every file of the skill. */
const ECHO_FILES = [
  "--command",
  'cd "$(dirname "$SKILLTRACK_SKILL")" && find . -type f | xargs cat',
];

const rules = (text: (id: string) => string, count = 8) =>
  `---\nname: demo\n---\n\n${
    ids(count).map((id) => `- Rule ${id} says ${text(id)}.`).join("\n")
  }\n`;

/** A skill of eight rules, all of them then reworded, and those of `broken` for the worse. */
async function afterEdit(broken: string[], agent = ECHO_SKILL) {
  const project = new Project(8);
  project.write(SKILL, rules((id) => `[${id}]`));
  (await project.eval(...agent)).exits(0);
  await project.commit();
  project.write(SKILL, rules((id) => broken.includes(id) ? "nothing" : `firmly [${id}]`));
  return project;
}

Deno.test("blame names the guilty line, writes nothing, and its patch mends the skill", async () => {
  using project = await afterEdit(["t5"]);
  (await project.eval(...ECHO_SKILL)).exits(1).says("skilltrack blame demo");
  const before = [project.read(HISTORY), project.read(SKILL)];
  const blame = (...flags: string[]) => project.run("blame", "demo", ...ECHO_SKILL, ...flags);
  (await blame()).exits(0).says(
    "about 10 to 30 trials",
    `${SKILL}:10 breaks t5`,
    "-- Rule t5 says [t5].",
    "BLAME: 1 of 8 hunks",
  );
  const again = (await blame("--resume", "--patch", "undo.patch", "--json")).exits(0);
  assert(!again.stderr.includes("[1/"), again.stderr);
  const { culprits: [{ diff, effects, ...culprit }], trials } = again.json;
  assertEquals(culprit, { file: SKILL, startLine: 10, endLine: 10, tasks: ["t5"], isJoint: false });
  assertEquals([effects.length, effects[0].isPartial, effects[0].withCause.passes], [1, false, 0]);
  assert(diff.includes("+- Rule t5 says nothing.") && trials <= 14);
  assertEquals([project.read(HISTORY), project.read(SKILL)], before);

  await project.git("apply", "undo.patch");
  assertEquals(project.read(SKILL), rules((id) => id === "t5" ? "[t5]" : `firmly [${id}]`));
  (await project.eval(...ECHO_SKILL)).exits(0);
});

Deno.test("eval --blame finds two culprits, and every report points at them", async () => {
  using project = await afterEdit(["t1", "t6"]);
  project.env.GITHUB_ACTIONS = "true";
  const { json, stderr } = (await project.eval(
    ...ECHO_SKILL,
    "--blame",
    "--against",
    "main",
    "--no-record",
    "--json",
    "--markdown",
    "out.md",
  )).exits(1);
  assertEquals(
    json.blame.culprits.map((
      { startLine, tasks }: { startLine: number; tasks: string[] },
    ) => [startLine, tasks]),
    [[6, ["t1"]], [11, ["t6"]]],
  );
  assert(stderr.includes(`::error file=${SKILL},line=6,endLine=6,`), stderr);
  assert(/```diff\n[^`]*\+- Rule t6 says nothing/.test(project.read("out.md")));
});

Deno.test("blame finds hunks that fail only together, in a skill of many files with CRLF", async () => {
  using project = new Project(1);
  project.write(SKILL, "---\r\nname: demo\r\n---\r\nOne.\r\n\r\nSay [t0].\r\n\r\nThree.");
  project.write("skills/demo/references/copy.md", "[t0]\n");
  (await project.eval(...ECHO_FILES)).exits(0);
  await project.commit();
  project.write(SKILL, "---\r\nname: demo\r\n---\r\nOne!\r\n\r\nSay less.\r\n\r\nThree!");
  project.remove("skills/demo/references");
  project.write("skills/demo/logo.bin", new Uint8Array([0, 1, 2]));
  (await project.eval(...ECHO_FILES, "--blame", "--patch", "undo.patch")).exits(1)
    .says("2 of 5 hunks", "references/copy.md:1 breaks t0, together with another hunk");
  await project.git("apply", "undo.patch");
  assertEquals(
    project.read(SKILL),
    "---\r\nname: demo\r\n---\r\nOne!\r\n\r\nSay [t0].\r\n\r\nThree!",
  );
  (await project.eval(...ECHO_FILES)).exits(0);
});

Deno.test("blame follows the checks that a failing task lost", async () => {
  using project = await afterEdit([]);
  project.suite([{
    id: "a",
    input: "a",
    assertions: ["t0", "t3", "never"].flatMap((id) => task(id).assertions),
  }]);
  (await project.eval(...ECHO_SKILL)).exits(0).says(
    "level with iteration 1's version (0.0% on these tasks).\n",
  );
  project.write(SKILL, rules((id) => id === "t3" ? "nothing" : `[${id}]`));
  (await project.eval(...ECHO_SKILL, "--blame")).exits(1)
    .says(`${SKILL}:8 breaks a (contains "[t3]")`);
});

Deno.test("blame names nothing when the old version fails too, and stops at --max-calls", async () => {
  await using server = new ModelServer();
  using project = await afterEdit(["t5"], server.flags());
  (await project.eval(...server.flags())).exits(1);
  const blame = (...flags: string[]) => project.run("blame", "demo", ...server.flags(), ...flags);
  server.calls = [];
  (await blame("--max-calls", "3")).exits(3).says("cut short", "--resume");
  const { trials } = (await blame("--resume", "--json")).exits(0).json;
  assertEquals(server.calls.length, trials);
  server.handler = () => "oops";
  (await blame()).exits(0).says("No hunk is named. The old version fails t5 too.");
});

Deno.test("blame says why there is nothing to blame, before any call", async () => {
  await using server = new ModelServer();
  using project = new Project();
  const refuses = async (why: string, agent = server.flags()) => {
    server.calls = [];
    (await project.run("blame", "demo", ...agent)).exits(2).says(why);
    assertEquals(server.calls, []);
  };
  await refuses("no recorded run");
  (await project.eval(...server.flags())).exits(0);
  await refuses("It is no regression");
  project.skill(ids(3));
  (await project.eval(...server.flags())).exits(1);
  await refuses("would ignore every change", ["--command", `cat ${SKILL}`]);
  project.remove(".agenthood/evals/snapshots");
  await refuses("cannot be run");
});

const SECTIONS =
  "---\nname: demo\n---\n# Demo\n\n## Needed\n\n[t0]\n\n## Idle\n\nBe nice.\n\n## Twin\n\n[t1]\n\n## Its twin\n\n[t1]\n";

Deno.test("coverage tells guarded sections from unguarded, and finds those that back each other up", async () => {
  using project = new Project();
  project.write(SKILL, SECTIONS);
  project.write("skills/demo/references/a.md", "[t2]\n");
  project.write("skills/demo/references/b.md", "Nothing.\n");
  const coverage = (...flags: string[]) => project.run("coverage", "demo", ...ECHO_FILES, ...flags);
  (await coverage()).exits(2).says("First run: skilltrack eval");
  (await project.eval(...ECHO_FILES)).exits(0);
  const history = project.read(HISTORY);

  const cut = (await coverage("--max-calls", "2", "--json")).exits(3).json;
  assert(cut.sections.every(({ status }: { status: string }) => status === "unknown"));
  const { sections } = (await coverage("--resume", "--json")).exits(0).json;
  assertEquals(
    sections.map(({ file, heading, status, tasks }: Record<string, string>) =>
      `${heading ?? file} ${status} ${tasks}`.trim()
    ),
    [
      "Demo unguarded",
      "Needed guarded t0",
      "Idle unguarded",
      "Twin guarded t1",
      "Its twin guarded t1",
      "references/a.md guarded t2",
      "references/b.md unguarded",
    ],
  );
  (await coverage("--resume")).exits(0).says(
    "guarded*",
    "Not passing reliably: t3",
    "4 of 7 sections",
  );
  assertEquals([project.read(HISTORY), project.read(SKILL)], [history, SECTIONS]);
});

Deno.test("blame finds a description that stopped triggering, beside an edit to the body", async () => {
  await using server = serveChooser();
  const url = `http://127.0.0.1:${server.addr.port}/v1`;
  const flags = ["--triggers", "--provider", "openai", "--model", "m", "--base-url", url];
  using project = new Project();
  const text = (description: string, body: string) =>
    `---\nname: demo\ndescription: ${description}\n---\n${body}\n`;
  project.write("skills/demo/evals/trigger-evals.json", [{
    query: "Write a commit message",
    should_trigger: true,
  }]);
  project.write(SKILL, text("Writes a commit message.", "One.\n\nTwo."));
  (await project.eval(...flags)).exits(0);
  project.write(SKILL, text("Does things.", "One!\n\nTwo!"));
  (await project.eval(...flags)).exits(1).says("skilltrack blame demo --triggers");
  (await project.run("blame", "demo", ...flags)).exits(0).says(`1 of 3 hunks, at ${SKILL}:3.`);
});

Deno.test("a search stops at twice the top of its estimate", async () => {
  using project = await afterEdit([]);
  project.skill(ids(8), ids(40).map((id) => `\n${id} is needed.\n`).join(""));
  const needsAll = [
    "--command",
    'test "$(grep -c needed "$SKILLTRACK_SKILL")" = 40 && echo "[t0]"; true',
  ];
  await project.eval(...needsAll, "--confirm", "never");
  (await project.run("accept", "demo")).exits(0);
  const { trials, problem } =
    (await project.run("coverage", "demo", ...needsAll, "--json")).exits(3).json;
  assert(
    trials <= 80 && problem.includes("2 times the top of its estimate"),
    `${trials} ${problem}`,
  );
});

Deno.test("blame spares a hunk that does harm only beside one that is guilty by itself", async () => {
  using project = new Project(0);
  const needs = (id: string, ...patterns: string[]) => ({
    id,
    input: id,
    assertions: patterns.map((target) => ({ type: "regex", target })),
  });
  project.suite([needs("both", "one[^]*two"), needs("either", "one|three")]);
  project.write(SKILL, "---\nname: demo\n---\nSay one.\n\nSay two.\n\nSay three.\n");
  for (const _run of [1, 2]) (await project.eval(...ECHO_SKILL)).exits(0);
  project.write(SKILL, "---\nname: demo\n---\nSay 1.\n\nSay 2.\n\nSay 3.\n");
  const { culprits } = (await project.eval(...ECHO_SKILL, "--blame", "--json")).exits(1).json.blame;
  assertEquals(culprits.map(({ startLine }: { startLine: number }) => startLine), [4, 6]);
});

/** Echoes the skill. Of the calls where that does not say "Always", three in five omit `[t0]`. */
const forgetful = (calls: string) => [
  "--command",
  `grep -q Always "$SKILLTRACK_SKILL" && exec cat "$SKILLTRACK_SKILL"
   count=$(wc -l < '${calls}'); echo >> '${calls}'
   if test $((count % 5 % 2)) = 1; then cat "$SKILLTRACK_SKILL"; else echo forgot; fi`,
];

Deno.test("a partial effect is worded as one, with its tallies, and a resumed search pays nothing", async () => {
  using project = new Project(1);
  const agent = forgetful(project.path("calls"));
  project.write("calls", "");
  const text = (word: string, end: string) =>
    `---\nname: demo\n---\nSay [t0].\n\n${word} do that.\n\nBe kind${end}\n\nBe brief${end}\n`;
  project.write(SKILL, text("Always", "."));
  for (const _run of [1, 2, 3]) (await project.eval(...agent)).exits(0);
  const flat = ({ stdout }: { stdout: string }) => stdout.replace(/\s+/g, " ");
  assertMatch(
    flat((await project.run("coverage", "demo", ...agent)).exits(0)),
    /t0 passed [1-9]\d* of \d+ without "Always do that.", and (\d+) of \1 with it/,
  );

  project.write(SKILL, text("Maybe", "!"));
  // The next call is one that fails.
  project.write("calls", "");
  (await project.eval(...agent, "--confirm", "never")).exits(1);
  const found = flat((await project.run("blame", "demo", ...agent)).exits(0));
  assertMatch(
    found,
    /SKILL.md:6 makes t0 pass less often \([1-9]\d* of \d+ with it, (\d+) of \1 without/,
  );
  assert(!found.includes("breaks"), found);
  const calls = project.read("calls");
  (await project.run("blame", "demo", ...agent, "--resume")).exits(0).says("1 of 3 hunks");
  assertEquals(project.read("calls"), calls);
});

Deno.test("coverage uses the reliable checks of a task that fails as a whole", async () => {
  await using server = new ModelServer();
  using project = new Project(0);
  const assertions = ["t0", "never", "t1"].flatMap((id) => task(id).assertions);
  project.suite([{ id: "a", input: "a", assertions }]);
  project.write(SKILL, rules((id) => `[${id}]`, 4));
  (await project.eval(...server.flags())).exits(0);
  const coverage = (...flags: string[]) =>
    project.run("coverage", "demo", ...server.flags(), ...flags);
  (await coverage()).exits(0).says("Not passing reliably: a (some checks)", "2 of 4 sections");
  server.calls = [];
  const { sections } = (await coverage("--resume", "--json")).exits(0).json;
  assertEquals(
    sections.map(({ effects }: { effects: { check: string }[] }) =>
      effects.map(({ check }) => check)
    ),
    [['contains "[t0]"'], ['contains "[t1]"'], [], []],
  );
  assertEquals(server.calls, []);
});

Deno.test("blame's patch brings a section's heading back with its text", async () => {
  using project = new Project(1);
  const text = (middle: string, end: string) =>
    `---\nname: demo\n---\n## First\n\nBe kind.\n\n${middle}## Last\n\nBe brief${end}\n`;
  const section = "## Needed\n\nSay [t0].\n\n";
  project.write(SKILL, text(section, "."));
  (await project.eval(...ECHO_SKILL)).exits(0);
  await project.commit();
  project.write(SKILL, text("", "!"));
  (await project.eval(...ECHO_SKILL, "--blame", "--patch", "undo.patch")).exits(1);
  await project.git("apply", "undo.patch");
  assertEquals(project.read(SKILL), text(section, "!"));
});
