import { assertEquals } from "@std/assert";
import { skillOf } from "../../../src/skills/skill.ts";

const skillWith = (text: string) =>
  skillOf([{ path: "SKILL.md", bytes: new TextEncoder().encode(text) }]);

Deno.test("skillOf() reads the version as it is written", async () => {
  const cases = {
    "version: 1.10": "1.10",
    'version: "2.0" # soon 3': "2.0",
    "version: 1.0 beta": "1.0 beta",
    "description: Use when: asked\nversion: 3": "3",
    "metadata:\n  author: x\n  version: 1.10": "1.10",
    "metadata:\n  note: a: b\n  version: '4'": "4",
    'metadata: {"version": "5.0"}': "5.0",
    "metadata:\n  version: 1\nversion: 2": "2",
    "description: |\n  version: 9\nname: x": "0.0.0",
    "metadata:\n  a: b: c\n  dep:\n    version: 9\n  version: 1": "1",
    "version:": "0.0.0",
  };
  for (const [frontmatter, version] of Object.entries(cases)) {
    const skill = await skillWith(`---\n${frontmatter}\n---\nBody\n`);
    assertEquals([skill.version, skill.body], [version, "Body"], frontmatter);
  }
});

Deno.test("skillOf() takes a file with no frontmatter as all body", async () => {
  const { version, body } = await skillWith("# Title\n\n---\nversion: 2\n---\n");
  assertEquals([version, body], ["0.0.0", "# Title\n\n---\nversion: 2\n---"]);
});

Deno.test("skillOf() gives the same hash and version with CRLF and a BOM", async () => {
  const text = "---\nversion: 1.10\n---\nOne\nTwo\n";
  const [clean, saved] = [
    await skillWith(text),
    await skillWith(`\ufeff${text.replaceAll("\n", "\r\n")}`),
  ];
  assertEquals({ ...saved, files: [] }, { ...clean, files: [] });
});
