import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { editBetween } from "../../../src/skills/hunks.ts";
import { blocksOf, outlineOf } from "../../../src/skills/sections.ts";
import { type Skill, skillOf } from "../../../src/skills/skill.ts";
import { encode } from "../../../src/support/files.ts";

const skill = (text: string, others: Record<string, string> = {}) =>
  skillOf(
    Object.entries({ "SKILL.md": text, ...others }).map(([path, text]) => ({
      path,
      bytes: encode(text),
    })),
  );
const bytesOf = ({ files }: Skill) => files.map(({ path, bytes }) => [path, bytes]);
const textIn = ({ files }: Skill) =>
  new TextDecoder().decode(files.find(({ path }) => path === "SKILL.md")!.bytes);

const word = fc.constantFrom("alpha", "beta", "gamma", "délta", "日本");
const line = fc.array(word, { minLength: 1, maxLength: 4 }).map((words) => words.join(" "));
const lines = (prefix: string) =>
  fc.array(line, { minLength: 1, maxLength: 4 }).map((all) =>
    all.map((text) => prefix + text).join("\n")
  );
const block = fc.oneof(
  lines(""),
  lines("- "),
  lines("> "),
  line.map((text) => `## ${text}`),
  line.map((text) => `1. ${text}\n   - ${text}\n\n   ${text}`),
  lines("| a | ").map((rows) => `| h | h |\n| - | - |\n${rows}`),
  lines("# ").map((code) => `\`\`\`sh\n${code}\n\n- still code\n\`\`\``),
);
const style = fc.record({
  start: fc.constantFrom("", "\uFEFF", "\n"),
  frontmatter: fc.option(line),
  gap: fc.constantFrom("\n\n", "\n\n\n", "\n \n"),
  end: fc.constantFrom("", "\n", "\n\n"),
  eol: fc.constantFrom("\n", "\n", "\r\n"),
});
const edits = fc.array(block, { maxLength: 12, size: "max" }).chain((blocks) =>
  fc.array(fc.tuple(style, fc.subarray(blocks), fc.array(block, { maxLength: 2 })), {
    minLength: 2,
    maxLength: 2,
  })
).map((versions) =>
  versions.map(([{ start, frontmatter, gap, end, eol }, kept, added]) =>
    start +
    ([...frontmatter ? [`---\nname: x\n\ndescription: ${frontmatter}\n---`] : [], ...kept, ...added]
      .join(gap) + end)
      .replaceAll("\n", eol)
  )
);

Deno.test("no hunks give the old version and all give the new, and no mixture cuts a fence or frontmatter", async () => {
  await fc.assert(
    fc.asyncProperty(edits, fc.nat(), async ([a, b], coins) => {
      const [from, to] = [
        await skill(a, { "gone.md": a, "run.py": a }),
        await skill(b, { "new.md": b, "run.py": b }),
      ];
      const { hunks, mixture } = editBetween(from, to);
      assertEquals(bytesOf(await mixture([])), bytesOf(from));
      assertEquals(bytesOf(await mixture([...hunks.keys()])), bytesOf(to));
      const text = textIn(await mixture([...hunks.keys()].filter((hunk) => coins >> hunk % 31 & 1)))
        .replace(/^\uFEFF|\r/g, "");
      assertEquals(
        text.match(/```/g)?.length ?? 0,
        2 * (text.match(/^```sh\n(# .*\n)+\n- still code\n```$/gm)?.length ?? 0),
      );
      assert(
        !text.includes("---") || /^\s*---\nname: x\n\ndescription: .*\n---(\n|$)/.test(text),
        text,
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("a list that is rewritten as one block is a hunk an item, each paired with what it became", async () => {
  const { hunks, mixture } = editBetween(
    await skill("- Write in lower case.\n- Name the ticket.\n- Be brief."),
    await skill(
      "- Mind the tone.\n- Always write in lower case.\n- Never name the ticket.\n- Be very brief.\n",
    ),
  );
  assertEquals(hunks.length, 5);
  assertEquals(
    textIn(await mixture([2])),
    "- Write in lower case.\n- Never name the ticket.\n- Be brief.",
  );
});

Deno.test("blocksOf() leaves what is not Markdown whole", () => {
  assertEquals(blocksOf({ path: "a.py", bytes: encode("a\n\nb") }), undefined);
  assertEquals(blocksOf({ path: "a.md", bytes: new Uint8Array([255, 254, 97, 0]) }), undefined);
});

Deno.test("outlineOf() goes by headings and files, and keeps the frontmatter", async () => {
  const text =
    "---\nname: x\n---\nIntro.\n\n# Top\n\n## One\n\n```\n# no heading\n```\n\n## Two\ntext\n";
  const { sections, without } = outlineOf(await skill(text, { "references/a.md": "a\nb\n" }));
  assertEquals(
    sections.map(({ heading, startLine, endLine, depth }) => [heading, startLine, endLine, depth]),
    [
      ["Intro.", 4, 4, 0],
      ["Top", 6, 6, 0],
      ["One", 8, 12, 1],
      ["Two", 14, 15, 1],
      [null, 1, 2, 0],
    ],
  );
  const cut = await without([0, 2, 4]);
  assertEquals([textIn(cut), cut.files.length], [
    "---\nname: x\n---\n\n# Top\n\n## Two\ntext\n",
    1,
  ]);
});

Deno.test("in every mixture, a section's text is under its own heading, and no heading is bare", async () => {
  const names = ["alpha", "beta", "gamma", "delta", "kappa"];
  const version = fc.subarray(names).map((kept) =>
    `Intro.${kept.map((name) => `\n\n## ${name}\n\n${name}1 ${name}2.\n\n- ${name}3`).join("")}\n`
  );
  await fc.assert(
    fc.asyncProperty(version, version, fc.nat(), async (a, b, coins) => {
      const { hunks, mixture } = editBetween(await skill(a), await skill(b));
      const text = textIn(await mixture([...hunks.keys()].filter((hunk) => coins >> hunk & 1)));
      const [intro, ...sections] = text.split("## ");
      assertEquals(intro.trim(), "Intro.");
      for (const section of sections) {
        const [heading, ...body] = section.match(/[a-z]+/g)!;
        assertEquals([...new Set(body)], [heading], text);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("a subsection brings back its parent's heading, and a renamed heading is one hunk", async () => {
  const { hunks, mixture } = editBetween(
    await skill("# Old\n\nKept.\n\n## Parent\n\nOne.\n\n### Child\n\nTwo.\n"),
    await skill("# New\n\nKept.\n"),
  );
  assertEquals(hunks.length, 3);
  assertEquals(textIn(await mixture([0, 1])), "# New\n\nKept.\n\n## Parent\n\n### Child\n\nTwo.\n");
});

Deno.test("thousands of list items with nothing in common are paired by their place", async () => {
  const list = (word: string) => Array.from({ length: 2000 }, (_, i) => `- ${word}${i}`).join("\n");
  const { hunks, mixture } = editBetween(await skill(list("a")), await skill(list("b")));
  assertEquals(hunks.length, 2000);
  assertEquals(textIn(await mixture([7])), list("a").replace("- a7\n", "- b7\n"));
});

Deno.test("a changed executable bit is a hunk that blame can apply and undo", async () => {
  const main = { path: "SKILL.md", bytes: encode("Run it.") };
  const [before, after] = await Promise.all(
    [true, false].map((executable) =>
      skillOf([main, { path: "run.sh", bytes: encode("echo"), executable }])
    ),
  );
  const { hunks, mixture } = editBetween(before, after);
  assertEquals(hunks, ["run.sh"]);
  assertEquals((await mixture([])).versionHash, before.versionHash);
  assertEquals((await mixture([0])).versionHash, after.versionHash);
});
