import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { defused, inert, inertJson, inertMarkdown } from "../../../src/reports/text/inert.ts";
import { hanging, type Line, table, textIn, widthOf } from "../../../src/reports/text/layout.ts";

const plain = (lines: Line[]) => lines.map((line) => [line].flat().map(textIn).join("").trimEnd());
const hostile = fc.array(
  fc.constantFrom(
    ":",
    "::",
    "#",
    "##",
    "[",
    "vso",
    " ",
    "\n",
    "\r",
    "\x1b",
    "\x9b",
    "\u202e",
    "x",
  ),
).map((parts) => parts.join(""));
// deno-lint-ignore no-control-regex
const OBEYED = /^\s*::|##\w*\[|[\x1b\r\x9b\u202e]/m;

Deno.test("inert() and defused() leave nothing that a terminal or CI runner obeys", () => {
  fc.assert(
    fc.property(hostile, (text) => !OBEYED.test(defused(inert(text)))),
    { seed: 1, numRuns: 3000 },
  );
});

Deno.test("inertJson() is safe to print and parses to the same value", () => {
  fc.assert(
    fc.property(hostile, (text) => {
      assert(!OBEYED.test(inertJson({ text })));
      assertEquals(JSON.parse(inertJson({ text })), { text });
    }),
    { seed: 1, numRuns: 1000 },
  );
});

Deno.test("inertMarkdown() leaves no markup, link or mention", () => {
  assertEquals(
    inertMarkdown("<img> ![a](http://b) @me #1 `c` |\n# d"),
    "&#60;img&#62; !\\[a\\](http:\u200b//b) @\u200bme #\u200b1 \\`c\\` \\| # d",
  );
});

Deno.test("widthOf() counts terminal cells", () => {
  assertEquals(["abc", "日本語", "e\u0301", "✓ █░", "🙂"].map(widthOf), [3, 6, 1, 4, 2]);
});

Deno.test("table() lines up wide characters, and fits its room", () => {
  const columns = [{ title: "Name", shrinks: true }, { title: "N", right: true }];
  assertEquals(plain(table(columns, [["日本語", "1"], ["ab", "22"]], 80)), [
    "Name     N",
    "日本語   1",
    "ab      22",
  ]);
  assertEquals(plain(table(columns, [["日本語のとても長い名前", "1"]], 13)), [
    "Name        N",
    "日本語の…   1",
  ]);
});

Deno.test("hanging() wraps under its label, inside words only where it must", () => {
  assertEquals(
    plain(hanging("Why: ", "one two three four five six seven", 25)),
    ["Why: one two three four", "     five six seven"],
  );
  assertEquals(plain(hanging("", "語".repeat(15), 20)), ["語".repeat(10), "語".repeat(5)]);
});
