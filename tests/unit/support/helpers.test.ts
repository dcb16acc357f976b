import { assert, assertEquals, assertNotEquals, assertRejects, assertThrows } from "@std/assert";
import * as v from "valibot";
import { InputError, mostSerious } from "../../../src/support/errors.ts";
import { encode, readText, readTree, statOf, writeTree } from "../../../src/support/files.ts";
import { fullHashOf, hashOfContent } from "../../../src/support/hash.ts";
import { countRegex, LIMITS, testRegex } from "../../../src/support/limits.ts";
import { endsTorn, indexLines } from "../../../src/support/lines.ts";
import { exceeds, highest, mean, round } from "../../../src/support/numbers.ts";
import {
  IS_WINDOWS,
  isAt,
  isHidden,
  isInside,
  join,
  resolve,
  staysInside,
} from "../../../src/support/paths.ts";
import { onlyAllowedVariables } from "../../../src/support/process.ts";
import { readLines, readReply, readTail, TooLong } from "../../../src/support/streams.ts";
import { withTempDir } from "../../../src/support/tempDir.ts";
import { cut, dollars, excerpt, keptParts, listed } from "../../../src/support/text.ts";
import { Count, exactObject, parseJson, validate } from "../../../src/support/validate.ts";
import { filtered, uniqueNames } from "../../../src/support/values.ts";

Deno.test("the most serious exit code is 2, then 1, then 3", () => {
  assertEquals([[3, 1, 2], [3, 1, 0], [0, 3], [0], []].map(mostSerious), [2, 1, 3, 0, 0]);
});

Deno.test("rounding error never decides a comparison, and the last item wins a tie", () => {
  assertEquals([exceeds(0.8 - 0.7, 0.1), exceeds(0.1001, 0.1)], [false, true]);
  assertEquals(highest(["a", "bb", "cc", "d"], ({ length }) => length), "cc");
  assertEquals([mean([]), mean([1, 2]), round(-0.0001, 2), round(0.126, 2)], [0, 1.5, 0, 0.13]);
});

Deno.test("text is shortened with a note of what is missing", () => {
  assertEquals([excerpt(" a\n bc ", 4), excerpt("abcde", 4)], ["a bc", "abc…"]);
  assertEquals([listed([1, 2], 2), listed([1, 2, 3], 2)], ["1, 2", "1, 2 and 1 more"]);
  const twice = cut(cut(`ab${"-".repeat(996)}yz`, 200), 4);
  assertEquals(twice, "ab\n[cut: 996 characters are not shown]\nyz");
  assertEquals(keptParts(twice), ["ab", "yz"]);
  assertEquals([0, 0.00123, 1.234].map(dollars), ["$0.00", "$0.0012", "$1.23"]);
});

Deno.test("names are made unique, and a list is copied only if it loses an item", () => {
  assertEquals(["a", "a#2", "a", "b"].map(uniqueNames()), ["a", "a#2", "a#2#2", "b"]);
  const items = [1, 2, 3];
  assert(filtered(items, (item) => item > 0) === items);
  assertEquals(filtered(items, (item) => item !== 2), [1, 3]);
  assertEquals(filtered(items, (item) => item !== 1), [2, 3]);
});

Deno.test("a path that leaves its folder is noticed", () => {
  assertEquals(["..", "a/../b", "a\\..\\b", "/a", "\\a", "C:a", "a\0"].filter(staysInside), []);
  assert(staysInside("a/..b"));
  const inside = ["a", "a/..b", "ab", "."].map((path) => isInside(resolve("a"), resolve(path)));
  assertEquals(inside, [true, true, false, false]);
  assertEquals(["a", "a/b", "ab"].map((path) => isAt(path, "a")), [true, true, false]);
  assertEquals(["a/.b/c", "a.b"].map(isHidden), [true, false]);
});

Deno.test("a file's hash ignores line ends and a BOM, and nothing else", async () => {
  assertEquals(await hashOfContent(encode("abc")), "ba7816bf8f01cfea");
  const plain = await hashOfContent(encode("a\nb"));
  assertEquals(await hashOfContent(encode("\ufeffa\r\nb")), plain);
  assertNotEquals(await hashOfContent(encode("a\nb\n")), plain);
  assertEquals((await fullHashOf(1)).length, 64);
});

Deno.test("bad input is explained with its place", () => {
  const schema = exactObject({ tasks: v.array(exactObject({ repeat: Count })) });
  const mistakes: [unknown, string][] = [
    [{ repeat: 0 }, "tasks[0].repeat: expected at least 1, but got 0."],
    [{ repeet: 1 }, 'tasks[0]: unknown key "repeet". Did you mean "repeat"?'],
    [{ repeat: 1, zzzzzz: 1 }, "Use one of: repeat."],
  ];
  for (const [task, message] of mistakes) {
    assertThrows(() => validate(schema, { tasks: [task] }), InputError, message);
  }
  assertThrows(() => parseJson("a.json", '{\n "a": 1 ]'), InputError, "a.json:2:9: not valid JSON");
  const nested = (levels: number) => "[".repeat(levels) + "]".repeat(levels);
  parseJson("a.json", nested(64));
  assertThrows(() => parseJson("a.json", nested(65)), InputError, "nests deeper");
});

Deno.test("a stream is split into lines across chunks, and a long reply is refused", async () => {
  const bytes = encode("é\r\n\nlast");
  const lines: string[] = [];
  await readLines(ReadableStream.from([bytes.slice(0, 1), bytes.slice(1)]), (line) => {
    lines.push(line);
  });
  assertEquals(lines, ["é", "", "last"]);
  const long = [new Uint8Array(LIMITS.replyBytes), encode("end")];
  await assertRejects(() => readReply(ReadableStream.from(long)), TooLong);
  assert((await readTail(ReadableStream.from(long))).endsWith("end"));
});

Deno.test("a tree is written and read back with its executable bits", async () => {
  const removed = await withTempDir(async (dir) => {
    const bytes = encode("four");
    writeTree(dir, [{ path: "b/run", bytes, executable: true }, { path: "a", bytes }]);
    writeTree(dir, [{ path: "skipped/c", bytes }]);
    const files = await readTree(dir, "", ({ path }) => path !== "skipped");
    assertEquals(files.map(({ path }) => path), ["a", "b/run"]);
    if (!IS_WINDOWS) assertEquals(files.map(({ executable }) => executable), [false, true]);
    assertEquals(readText(join(dir, "a"), 4), "four");
    assertThrows(() => readText(join(dir, "a"), 3), InputError, "over the limit");
    return dir;
  });
  assertEquals(statOf(removed), undefined);
});

Deno.test("a command that the user did not write keeps PATH, and loses other variables", () => {
  Deno.env.set("ONLY_A_TEST", "1");
  const removed = Object.keys(onlyAllowedVariables()).map((name) => name.toUpperCase());
  Deno.env.delete("ONLY_A_TEST");
  assertEquals([removed.includes("ONLY_A_TEST"), removed.includes("PATH")], [true, false]);
});

Deno.test("a last line with no newline is noticed, and lines are read by index", async () => {
  await withTempDir(async (dir) => {
    const path = join(dir, "lines");
    for (const [text, isTorn] of [["", false], ["a\n", false], ["a\nbc", true]] as const) {
      await Deno.writeTextFile(path, text);
      using file = Deno.openSync(path);
      assertEquals(endsTorn(file), isTorn);
    }
    assertEquals([1, 0].map(indexLines(path)), ["bc", "a\n"]);
  });
});

Deno.test("a user's pattern keeps its flags, and every match is counted", async () => {
  assertEquals(await countRegex({ source: "a+", flags: "i" }, "aa A b"), 2);
  for (const source of ["a", "a+"]) assert(await testRegex({ source, flags: "i" }, "A"));
});
