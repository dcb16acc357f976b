import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { forEachLine } from "../../../src/support/lines.ts";
import { Project } from "../../support/project.ts";

function linesOf(project: Project, text: string, limit: number) {
  project.write("file", text);
  const seen: (string | undefined)[] = [];
  forEachLine(project.path("file"), limit, (line) => seen.push(line));
  return seen;
}

Deno.test("forEachLine() gives every line, and nothing for one over the limit", () => {
  using project = new Project(0);
  const line = fc.string({ unit: fc.constantFrom("a", "é", "語"), maxLength: 12 });
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      const expected = lines.map((line) =>
        new TextEncoder().encode(line).length < 16 ? line : undefined
      );
      assertEquals(linesOf(project, lines.map((line) => `${line}\n`).join(""), 16), expected);
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("forEachLine() takes a line longer than its buffer, and a last one with no end", () => {
  using project = new Project(0);
  const long = "語".repeat(100_000);
  assertEquals(linesOf(project, `a\n${long}\nb`, 1 << 20), ["a", long, "b"]);
});
