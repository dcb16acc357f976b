import { assertEquals } from "@std/assert";
import type { Blame } from "../../src/engine/searching/blame.ts";
import { blameSummary } from "../../src/reports/commands/search.ts";
import { type Span, table, textIn } from "../../src/reports/text/layout.ts";

Deno.test("names that start alike are still told apart in a narrow table", () => {
  const rows = [["workfront-actions"], ["workfront-testing"], ["short"]];
  const lines = table([{ title: "Skill", shrinks: true, keepsEnd: true }], rows, 12);
  assertEquals(
    lines.map((line) => (line as Span[]).map(textIn).join("").trimEnd()),
    ["Skill", "workf…ctions", "workf…esting", "short"],
  );
});

Deno.test("blame names a line once, though two hunks share it", () => {
  const culprit = { file: "SKILL.md", startLine: 9, endLine: 9 };
  const blame = { hunks: 3, culprits: [culprit, culprit], tasks: [] } as unknown as Blame;
  assertEquals(blameSummary(blame), "2 of 3 hunks, at SKILL.md:9.");
});
