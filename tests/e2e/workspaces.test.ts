import { assert, assertEquals } from "@std/assert";
import { ECHO_SKILL, ids, Project, SKILL, SUITE, task } from "../support/project.ts";
import { ModelServer } from "../support/server.ts";
import { unixTest } from "../support/systems.ts";

const inWorkspace = (script: string) => ["--command", `cd "$SKILLTRACK_WORKSPACE" && ${script}`];
const oneCase = (assertions: unknown[], files: unknown[] = []) => ({
  evals: [{ id: "only", prompt: "p", files, assertions }],
});
const ANY = [{ type: "output_not_contains", pattern: "nothing" }];

Deno.test("each trial gets a fresh workspace with the attachments and the skill, not its evals", async () => {
  using project = new Project();
  for (
    const path of ["evals/files/a.csv", "evals/tree/x/b.txt", "references/r.md"]
  ) project.write(`skills/demo/${path}`, "data");
  project.write(
    SUITE,
    oneCase(ANY, ["files/a.csv", "evals/tree", { path: "src/c.ts", content: "" }]),
  );
  project.useTemp(project.path("tmp"));
  (await project.eval(
    ...inWorkspace('echo "$SKILLTRACK_TASK_ID"; find . -type f | sort; touch left'),
    "--repeat",
    "2",
    "--concurrency",
    "1",
  )).exits(0);
  const { trials } = (await project.run("show", "demo", "--json")).json.tasks[0];
  const listing =
    "only\n./.agents/skills/demo/SKILL.md\n./.agents/skills/demo/references/r.md\n./evals/tree/x/b.txt\n./files/a.csv\n./src/c.ts\n";
  assertEquals([trials[0].answer, trials[1].answer, project.files("tmp")], [listing, listing, []]);
});

unixTest("machine checks in evals.json mean what their authors meant", async () => {
  using project = new Project();
  const checks = [
    [1, { type: "output_contains", pattern: "nope|run" }],
    [1, { type: "output_contains", pattern: "run(x" }],
    [0, { type: "contains", value: "nope|run" }],
    [0, { type: "output_contains", pattern: "| Name |" }],
    [1, { type: "output_not_contains", pattern: "[Todo See]" }],
    [0, { type: "contains", value: "run", negate: true }],
    [0, { type: " contains", pattern: "[user-story]" }],
    [0, { type: "not_contains", values: ["\n", "TODO"] }],
    [1, { type: "contains", text: "RUN", case_sensitive: false }],
    [1, { type: "regex", pattern: "\\Afeat.*1\\Z", flags: "s" }],
    [1, { type: "contains_pattern", pattern: "(?i)^FEAT" }],
    [0, { type: "not_contains_pattern", pattern: "#\\d+" }],
    [0, { check: "substring_all", values: ["#1", "#2"] }],
    [1, { check: "regex", pattern: "x$", scope: "subject" }],
    [1, { type: "file_exists", path: "./out/a.txt" }],
    [0, { type: "file_exists", path: "link" }],
    [0, { type: "dir_exists", path: "out/a.txt" }],
    [1, { type: "file_contains", path: "out/a.txt", pattern: "h.llo" }],
    [0, { type: "file_not_contains", path: "gone.txt", pattern: "hello" }],
    [1, { type: "file_matches_glob", glob: "**/*.{txt,csv}", content_pattern: "hello" }],
    [0, { type: "file_matches_glob", glob: "**/*.md" }],
  ] as const;
  project.write(SUITE, oneCase(checks.map(([, check]) => check)));
  const agent = inWorkspace(
    `mkdir out; echo hello > out/a.txt; ln -s ${
      project.path(SKILL)
    } link; printf 'feat: run(x\\n\\nSee #1'`,
  );
  assertEquals(
    (await project.eval(...agent, "--json")).exits(0).json.record.tasks[0]
      .checks,
    checks.map(([passes]) => passes),
  );
});

unixTest("the judge sees what the agent wrote, and is told of a cut", async () => {
  using project = new Project();
  using elsewhere = new Project();
  await using server = new ModelServer();
  elsewhere.write("private", "not for the judge");
  project.write(SUITE, oneCase(["writes a report"]));
  const agent = inWorkspace(
    `echo findings > report.md; seq 20000 > long.txt; ln -s ${elsewhere.path("private")} link`,
  );
  (await project.eval(
    ...agent,
    ...server.flags().map((arg) => arg.replace("--", "--judge-")),
  )).exits(0);
  const [{ user }] = server.calls;
  assert(user.includes("=== report.md\nfindings") && /\[cut: \d+ more characters/.test(user));
  assert(!user.includes("not for the judge") && !user.includes("[t0]"));
});

unixTest(
  "a suite reads nothing outside the project, and writes nothing outside the workspace",
  async () => {
    using project = new Project();
    using elsewhere = new Project();
    project.write(".env", "KEY=1");
    project.write("skills/demo/evals/folder/a", "");
    Deno.symlinkSync(elsewhere.path(SKILL), project.path("skills/demo/evals/folder/link"));
    const cases = [
      [elsewhere.path(SKILL), "outside the project"],
      ["folder/link", "outside the project"],
      ["folder", "outside the project"],
      ["../../.env", "dot-files"],
      ["evals.json", "holds the answers"],
      ["gone.csv", "is missing"],
      [{ path: "../x", content: "" }, "out of the workspace"],
      [{ path: ".claude/settings.json", content: "{}" }, "--allow-commands"],
    ] as const;
    for (const [file, message] of cases) {
      project.write(SUITE, oneCase(ANY, [file]));
      (await project.eval(...ECHO_SKILL)).exits(2).says('case "only"', message);
    }
  },
);

Deno.test("a plain model gets text attachments, and no suite that checks files", async () => {
  using project = new Project();
  await using server = new ModelServer();
  project.write("skills/demo/references/r.md", "x");
  project.write(SUITE, oneCase(ANY, [{ path: "a.csv", content: "1,2" }]));
  const flags = [...server.flags(), "--no-tools"];
  (await project.eval(...flags)).exits(0).says("go untested: references/r.md");
  project.write(SUITE, oneCase([{ type: "file_exists", path: "a" }]));
  (await project.eval(...flags)).exits(2).says('case "only"', "cannot write", "Drop --no-tools");
  assertEquals(server.calls.map(({ user }) => user), ['p\n\n<file path="a.csv">\n1,2\n</file>']);
});

Deno.test("an attachment that is part of the skill follows the version under test", async () => {
  using project = new Project();
  project.suite([task("t0", { files: ["SKILL.md"] })]);
  const agent = [...inWorkspace("cat SKILL.md"), "--command-reads-skill"];
  (await project.eval(...agent)).exits(0);
  project.skill([]);
  (await project.eval(...agent)).exits(1).says("The edit to the skill");
});

Deno.test("a check runs a command only with consent, and without the user's keys", async () => {
  using project = new Project();
  project.write("skills/demo/scripts/s.sh", "");
  project.env.OPENAI_API_KEY = "key-for-the-test";
  const commands = ['test -f made && test -f scripts/s.sh && test -z "$OPENAI_API_KEY"', "false"];
  project.write(
    SUITE,
    oneCase(
      commands.map((command) => ({ type: "command_succeeds", command, description: "builds" })),
    ),
  );
  (await project.eval(...inWorkspace("touch made"))).exits(2).says('"builds"', "--allow-commands");
  assertEquals(
    (await project.eval(
      ...inWorkspace("touch made"),
      "--allow-commands",
      "--json",
    )).exits(0).json.record.tasks[0].checks,
    [1, 0],
  );
});

Deno.test("--all runs every skill under one limit, and exits with the most serious code", async () => {
  using project = new Project();
  await using server = new ModelServer(() =>
    new Promise((resolve) => setTimeout(() => resolve(undefined), 5))
  );
  project.write("plugins/x/skills/second/SKILL.md", "[a]");
  project.write("evals/benchmarks/second.json", { name: "s", tasks: [task("a"), task("b")] });
  project.write("skills/no-suite/SKILL.md", "");
  const all = (...args: string[]) =>
    project.run("eval", "--all", ...server.flags(), "--concurrency", "2", ...args);
  (await all()).exits(0).says("2 skills");
  project.skill([]);
  assertEquals(
    (await all("--json")).exits(1).json.results.map((
      { exitCode }: { exitCode: number },
    ) => exitCode),
    [0, 1],
  );
  project.write("skills/no-suite/evals/evals.json", "[");
  (await all()).exits(2).says("NOT RUN", "REGRESSION");
  assert(server.peak <= 2);
});

Deno.test("checks see through a stray byte, a last newline and the skill's own folders", async () => {
  using project = new Project();
  const checks: [object, number][] = [
    [{ type: "file_contains", path: "out.csv", value: "password" }, 1],
    [{ type: "file_not_contains", path: "out.csv", value: "password" }, 0],
    [{ type: "file_matches_glob", glob: "**/*", min_count: 2 }, 0],
    [{ type: "dir_exists", path: ".*" }, 0],
    [{ type: "regex", pattern: "^Done\\.$" }, 1],
    [{ type: "regex", pattern: "\\n$" }, 1],
    [{ type: "not_regex", pattern: "\\.$" }, 0],
    [{ type: "contains", value: "Done.\n" }, 1],
  ];
  project.write(SUITE, [{ prompt: "p", assertions: checks.map(([check]) => check) }]);
  const agent =
    `cd "$SKILLTRACK_WORKSPACE"; mkdir empty; printf 'caf\\351,password' > out.csv; echo Done.`;
  const { record } = (await project.eval("--command", agent, "--json")).exits(0).json;
  assertEquals(record.tasks[0].checks, checks.map(([, passes]) => passes));
});

unixTest("a check's missing script is a failure, and its missing program an error", async () => {
  using project = new Project();
  const scripts = ["./build.sh", "./build.sh 2>&1", "bash deploy"];
  const programs = ["no-such-program build.sh", "no-such.sh", "/no/such/program", "./gen"];
  project.suite(
    [...scripts, ...programs].map((target) =>
      task(target, { assertions: [{ type: "command", target }] })
    ),
  );
  const agent = `cd "$SKILLTRACK_WORKSPACE"; echo '#!/no/such/ruby' > gen; chmod +x gen`;
  const { record } =
    (await project.eval("--command", agent, "--allow-commands", "--json")).exits(3).json;
  assertEquals(
    record.tasks.map(({ passes, trials }: { passes: number; trials: number }) => [passes, trials]),
    [...scripts.map(() => [0, 1]), ...programs.map(() => [0, 0])],
  );
});

Deno.test("--all --resume keeps the verdict of a skill that had finished, for no call", async () => {
  using project = new Project();
  project.write("skills/other/SKILL.md", "[a]");
  project.write("skills/other/evals/evals.json", { name: "s", tasks: [task("a")] });
  const agent =
    'id=$(cat); echo $id >> calls; test $id = a -a -f down && exit 9; cat "$SKILLTRACK_SKILL"';
  const all = (...args: string[]) => project.run("eval", "--all", "--command", agent, ...args);
  (await all()).exits(0);
  project.skill(ids(3));
  for (const flags of [["--no-record"], []]) {
    project.write("down", "");
    (await all(...flags)).exits(1).says("NO VERDICT");
    project.remove("down");
    project.remove("calls");
    (await all(...flags, "--resume")).exits(1).says("REGRESSION", "PASS");
    assertEquals(project.read("calls"), "a\n");
  }
  assertEquals(project.history().map(({ verdict }) => verdict), ["first-run", "regression"]);
  assertEquals((await project.run("show", "demo", "--json")).json.tasks[0].trials.length, 1);
  (await all("--resume")).exits(2).says("no unfinished run");
});

Deno.test("an agent that removes its workspace is graded", async () => {
  using project = new Project();
  const assertions = [
    { type: "contains", target: "done" },
    { type: "file_exists", path: "*.txt" },
    { type: "command", target: "true" },
  ];
  project.suite([task("t0", { assertions, files: [{ path: "old.txt", content: "" }] })]);
  for (const then of ["true", 'touch "$SKILLTRACK_WORKSPACE"']) {
    const agent = `rm -r "$SKILLTRACK_WORKSPACE"; ${then}; echo done`;
    const { record } =
      (await project.eval("--command", agent, "--allow-commands", "--json")).exits(0).json;
    assertEquals(record.tasks[0].checks, [1, 0, 0]);
    (await project.run("show", "demo")).says("deleted old.txt", "removed its workspace");
  }
});

/** Has an agent put "secret" out of reach, in a file that `glob` matches. */
async function assertGradedUnreadable(script: string, glob: string) {
  using project = new Project();
  project.write(
    SUITE,
    oneCase([
      { type: "file_contains", path: "open.md", pattern: "hello" },
      { type: "file_contains", path: glob, pattern: "secret" },
      { type: "file_not_contains", path: glob, pattern: "secret" },
    ]),
  );
  const agent = inWorkspace(`echo hello | tee open.md > open.txt; ${script}`);
  assertEquals((await project.eval(...agent, "--json")).exits(0).json.record.tasks[0].checks, [
    1,
    0,
    0,
  ]);
  const { stdout } = (await project.run("show", "demo")).exits(0);
  assert(stdout.includes(" (unreadable)\n") && stdout.includes("the agent left"), stdout);
}

// Not even root can open a path that is longer than the system allows.
unixTest(
  "a file too deep to open is listed as unreadable, and the trial is graded",
  () =>
    assertGradedUnreadable(
      `d=${"d".repeat(250)}; mkdir a; echo secret > a/s.txt; ` +
        "for i in $(seq 20); do mkdir b; mv a b/$d; mv b a; done",
      "**/*.txt",
    ),
);

const unlessRoot = Deno.uid() === 0 ? Deno.test.ignore : unixTest;

unlessRoot(
  "a file or folder with no permissions is listed as unreadable, and the trial is graded",
  async () => {
    for (const locked of ["000 a/s.txt", "000 a", "444 a"]) {
      for (const glob of ["a/s.txt", "**/*.txt"]) {
        await assertGradedUnreadable(`mkdir a; echo secret > a/s.txt; chmod ${locked}`, glob);
      }
    }
  },
);
