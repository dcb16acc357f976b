import { assertEquals, assertRejects } from "@std/assert";
import type { Meter } from "../../../src/agents/model.ts";
import { withWorkspace } from "../../../src/agents/workspace.ts";
import type { CheckResult } from "../../../src/checks/kind.ts";
import type { MatchSource } from "../../../src/checks/match.ts";
import { prose } from "../../../src/checks/prose.ts";
import {
  checkOf,
  type CheckSpec,
  looksAtActions,
  needsOf,
  runCheck,
} from "../../../src/checks/registry.ts";
import type { FileChange, Transcript } from "../../../src/evals/trial.ts";
import { gapInFiles, gapInTranscript, replayChanges } from "../../../src/grading/storedTrial.ts";
import { fingerprintOf } from "../../../src/suites/fingerprint.ts";
import type { Task } from "../../../src/suites/task.ts";
import { encode, writeTree } from "../../../src/support/files.ts";
import { hashOf } from "../../../src/support/hash.ts";
import { REDACTED, Secrets } from "../../../src/support/secrets.ts";
import { cut } from "../../../src/support/text.ts";

const regex = (source: string, flags = "") => ({ source, flags });
const literal = (...texts: string[]) => ({ patterns: texts.map((literal) => ({ literal })) });
const matching = (source: string, flags = "") => ({ patterns: [{ regex: regex(source, flags) }] });
const file = (path: string, more = {}): CheckSpec => ({
  kind: "file",
  paths: [path],
  entry: "any",
  ...more,
});
const match = (source: MatchSource, text: string, count?: number): CheckSpec => ({
  kind: "match",
  source,
  search: regex(text),
  count,
});
const shell = { tool: "shell" };

/** A check of each kind, and for each of its settings some other values. */
const VARIANTS: [CheckSpec, Record<string, unknown[]>][] = [
  [{ kind: "exact", text: "a" }, { text: ["b"] }],
  [{ kind: "json" }, {}],
  [{ kind: "answer", search: literal("a") }, {
    search: [
      literal("b"),
      literal("a", "b"),
      { ...literal("a", "b"), any: true },
      matching("a"),
      matching("b"),
      matching("a", "i"),
    ],
    scope: ["subject", "body"],
  }],
  [{ kind: "prose", text: "a", threshold: 0.5 }, { text: ["b"], threshold: [0.6], file: ["f"] }],
  [file("a"), {
    paths: [["b"], ["a", "b"]],
    entry: ["folder", "new"],
    search: [literal("a"), literal("b")],
    count: [2],
  }],
  [match("answer", "a"), {
    source: ["trace", "files", { path: "a" }, { path: "b" }],
    search: [regex("b"), regex("a", "i")],
    count: [0, 1],
  }],
  [{ kind: "command", command: "a" }, { command: ["b"] }],
  [{ kind: "tool", call: shell, min: 1 }, {
    call: [
      { tool: "read" },
      ...[regex("a"), regex("b"), regex("a", "i")].map((input) => ({ ...shell, input })),
    ],
    min: [2],
    max: [1],
  }],
  [{ kind: "order", before: shell, after: shell }, {
    before: [{ tool: "a" }],
    after: [{ tool: "a" }],
  }],
  [{ kind: "skill" }, { name: ["a", "b"] }],
];
const SPECS = VARIANTS.flatMap(([base, settings]) => [
  base,
  ...Object.entries(settings).flatMap(([key, values]) =>
    values.map((value) => ({ ...base, [key]: value }))
  ),
]);
const TASK = {
  id: "t",
  input: "i",
  tags: [],
  checks: [],
  metrics: [],
  attachments: [],
  skillPaths: [],
};

Deno.test("checks that differ in any setting give different fingerprints, which never change", async () => {
  const checks = SPECS.flatMap((spec) => [checkOf(spec), checkOf(spec, { negated: true })]);
  const prints = await Promise.all(
    checks.map((check) => fingerprintOf({ ...TASK, checks: [check] })),
  );
  assertEquals(new Set(prints).size, checks.length);
  // Histories hold these fingerprints. If this fails, mend the code and not the hash.
  assertEquals(await hashOf(prints), "57195846e47c9f0f");
});

Deno.test("a fingerprint covers all that a task is given, and none of its names", async () => {
  const attached = (path: string, text: string) => ({
    attachments: [{ path, bytes: encode(text) }],
  });
  const changes: Partial<Task>[] = [
    {},
    { input: "j" },
    { reference: "r" },
    { metrics: ["relevance"] },
    { skillPaths: ["a"] },
    { offered: "whole" },
    { offered: "until-loaded" },
    { followUps: ["a"] },
    { env: { EVAL_A: "1" } },
    { env: { EVAL_A: "2" } },
    attached("a", "x"),
    attached("a", "y"),
    attached("b", "x"),
  ];
  const prints = await Promise.all(changes.map((change) => fingerprintOf({ ...TASK, ...change })));
  assertEquals(new Set(prints).size, changes.length);
  const renamed = {
    id: "u",
    tags: ["x"],
    checks: [checkOf({ kind: "json" }, { label: "l", weight: 3 })],
  };
  assertEquals(
    await fingerprintOf({ ...TASK, ...renamed }),
    await fingerprintOf({ ...TASK, checks: [checkOf({ kind: "json" })] }),
  );
});

Deno.test("each kind has a label, and one for when it is negated", () => {
  const table: [CheckSpec, string, string][] = [
    [{ kind: "exact", text: "a" }, 'is exactly "a"', 'is not exactly "a"'],
    [{ kind: "json" }, "is valid JSON", "is not valid JSON"],
    [
      { kind: "answer", search: literal("a", "b") },
      'contains "a" and "b"',
      'does not contain "a" and "b"',
    ],
    [file("a"), "a exists", "a does not exist"],
    [file("a", { search: matching("b", "i") }), "a matches /b/i", "a does not match /b/i"],
    [match("trace", "a"), "matches /a/", "does not match /a/"],
    [{ kind: "command", command: "a" }, '"a" succeeds', '"a" fails'],
    [{ kind: "tool", call: shell, min: 0, max: 0 }, "does not call shell", "calls shell"],
    [
      { kind: "tool", call: shell, min: 1, max: 1 },
      "calls shell 1 time",
      "does not call shell 1 time",
    ],
    [
      { kind: "tool", call: shell, min: 2 },
      "calls shell at least 2 times",
      "does not call shell at least 2 times",
    ],
    [
      { kind: "order", before: { tool: "a" }, after: shell },
      "calls a before shell",
      "does not call a before shell",
    ],
    [{ kind: "skill" }, "loads the skill", "does not load the skill"],
  ];
  for (const [spec, ...labels] of table) {
    assertEquals([false, true].map((negated) => checkOf(spec, { negated }).label), labels);
  }
});

Deno.test("a check requires a tool only if it cannot pass without a call", () => {
  const table: [CheckSpec, plain: string[], negated: string[]][] = [
    [{ kind: "tool", call: shell, min: 1 }, ["shell"], []],
    [{ kind: "tool", call: shell, min: 0, max: 0 }, [], ["shell"]],
    [{ kind: "tool", call: shell, min: 0, max: 2 }, [], []],
    [{ kind: "order", before: { tool: "a" }, after: shell }, ["a", "shell"], []],
    [{ kind: "skill" }, ["skill"], []],
  ];
  for (const [spec, ...tools] of table) {
    assertEquals(
      [false, true].map((negated) => needsOf(checkOf(spec, { negated })).requiredTools),
      tools,
    );
  }
});

Deno.test("only the checks on what the agent did call for tools", () => {
  const kinds = VARIANTS.map(([spec]) => checkOf(spec)).filter(looksAtActions).map(({ test }) =>
    test.kind
  );
  assertEquals(kinds, ["file", "command", "tool", "order", "skill"]);
});

const ANSWER = "fix: cafe\u0301\n\nTwo and two.\n";
const FILES: Record<string, string> = {
  "a.md": "one",
  "docs/b.md": "two",
  "node_modules/p/c.js": "three",
};
const NOTHING_DONE: Transcript = { steps: [], reportsTools: true, files: [] };
const meter = {
  secrets: new Secrets(),
  call: (make) => make(new AbortController().signal),
} as Meter;

/** Runs a check on a trial that was given `old.txt` and wrote `FILES`. */
function holds(
  spec: CheckSpec,
  { answer = ANSWER, negated = false, steps = NOTHING_DONE.steps, written = FILES } = {},
) {
  return withWorkspace(
    { attachments: [{ path: "old.txt", bytes: encode("old") }] },
    async (workspace) => {
      writeTree(
        workspace.dir,
        Object.entries(written).map(([path, text]) => ({ path, bytes: encode(text) })),
      );
      const files = Object.keys(written).map((path) => ({ path, change: "made" as const }));
      const transcript = { ...NOTHING_DONE, steps, files };
      const step = await runCheck(checkOf(spec, { negated }), {
        taskId: "t",
        answer,
        transcript,
        workspace,
        meter,
      });
      return (step as CheckResult).holds;
    },
  );
}

Deno.test("each machine check holds exactly when it should", async () => {
  const table: [CheckSpec, boolean | undefined][] = [
    [{ kind: "exact", text: "fix: caf\u00e9\n\nTwo and two." }, true],
    [{ kind: "exact", text: "fix" }, false],
    [{ kind: "json" }, false],
    [{ kind: "answer", search: literal("fix", "four") }, false],
    [{ kind: "answer", search: { ...literal("fix", "four"), any: true } }, true],
    [{ kind: "answer", search: literal("FIX") }, false],
    [{ kind: "answer", search: matching("two\\.$") }, true],
    [{ kind: "answer", search: literal("Two"), scope: "subject" }, false],
    [{ kind: "answer", search: literal("Two"), scope: "body" }, true],
    [{ kind: "answer", search: literal("fix"), scope: "body" }, false],
    [file("docs"), true],
    [file("a.md", { entry: "folder" }), false],
    [file("docs", { entry: "new" }), false],
    [file("old.txt", { entry: "new" }), false],
    [file("**/*.md", { count: 2 }), true],
    [file("**/*.md", { count: 2, search: literal("one") }), false],
    [file("gone.md", { search: literal("one") }), undefined],
    [file("**/*.js"), false],
    [file("node_modules/**/*.js"), true],
    [match("answer", "[Tt]wo", 2), true],
    [match("answer", "[Tt]wo", 1), false],
    [match("files", "docs/b"), true],
    [match("trace", '"text":"fix'), true],
    [match({ path: "a.md" }, "two"), false],
    [match({ path: "gone.md" }, "two"), undefined],
    [{ kind: "command", command: "exit 0" }, true],
    [{ kind: "command", command: "exit 1" }, false],
  ];
  for (const [spec, expected] of table) {
    assertEquals(await holds(spec), expected, JSON.stringify(spec));
  }
  assertEquals(await holds({ kind: "json" }, { answer: "null" }), true);
  assertEquals(await holds(file("**/*.js"), { negated: true }), true);
});

Deno.test("a glob enters installed packages only if it names them, or forbids a path", async () => {
  const search = literal("eval");
  const table: [folder: string, CheckSpec, plain: boolean, negated: boolean][] = [
    ["src", file("**/bad.js"), true, true],
    ["src", file("**/*.js", { search }), true, true],
    [".git", file("**/bad.js"), false, false],
    [".git", file("**/*.js", { search }), false, false],
  ];
  for (const folder of ["node_modules", ".venv", "app/node_modules"]) {
    table.push(
      [folder, file("**/bad.js"), false, true],
      [folder, file("**/*.js", { search }), false, false],
      [folder, file(`${folder}/**/*.js`, { search }), true, true],
      [folder, file(`${folder}/p/bad.js`, { search }), true, true],
    );
  }
  for (const [folder, spec, ...expected] of table) {
    const written = { "own.js": "fine", [`${folder}/p/bad.js`]: "eval" };
    const found = [await holds(spec, { written }), await holds(spec, { written, negated: true })];
    assertEquals(found, expected, JSON.stringify([folder, spec]));
  }
});

Deno.test("a search reads earlier replies, but not prompts or what was cut", async () => {
  const after = (text: string) => ({
    steps: [{ type: "message", text }, {
      type: "message",
      text: "prompt",
      isPrompt: true,
    }] as Transcript["steps"],
  });
  const search = (text: string): CheckSpec => ({ kind: "answer", search: literal(text) });
  assertEquals(await holds(search("draft"), after("draft")), true);
  assertEquals(await holds(search("prompt"), after("draft")), false);
  await assertRejects(
    () => holds(search("draft"), after(cut("x".repeat(99), 10))),
    Error,
    "too long",
  );
});

Deno.test("a stored trial is regraded only on what was kept of it", async () => {
  const sentence = prose("a");
  const search: CheckSpec = { kind: "answer", search: literal("a") };
  const long = cut("x".repeat(99), 10);
  const answers: [CheckSpec, string, hasGap: boolean][] = [
    [search, "a", false],
    [search, long, true],
    [search, REDACTED, true],
    [sentence, long, true],
    [sentence, REDACTED, false],
    [match("trace", "a"), REDACTED, true],
    [file("a"), long, false],
    [{ kind: "command", command: "a" }, "a", true],
  ];
  for (const [spec, answer, hasGap] of answers) {
    const gap = gapInTranscript(needsOf(checkOf(spec)), answer, NOTHING_DONE);
    assertEquals(gap !== undefined, hasGap, JSON.stringify([spec, answer]));
  }

  const changes: FileChange[] = [{ path: "cut.md", change: "made", text: "a", note: "cut" }];
  const files: [CheckSpec, hasGap: boolean][] = [
    [file("cut.md"), false],
    [file("cut.md", { search: literal("a") }), true],
    [match({ path: "cut.md" }, "a"), true],
    [{ ...sentence, file: "cut.md" }, false],
    [file("gone.md"), false],
    [file("gone"), true],
    [file("gone", { entry: "new" }), false],
    [file("gone.d", { entry: "folder" }), true],
    [file("node_modules/a.js"), true],
  ];
  await withWorkspace({}, (workspace) => {
    replayChanges(workspace, changes);
    for (const [spec, hasGap] of files) {
      const gap = gapInFiles(needsOf(checkOf(spec)).files!, workspace, changes);
      assertEquals(gap !== undefined, hasGap, JSON.stringify(spec));
    }
    return Promise.resolve();
  });
});
