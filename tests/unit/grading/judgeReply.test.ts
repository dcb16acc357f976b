import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { readVerdict } from "../../../src/grading/judgeReply.ts";
import { verdict } from "../../support/server.ts";

Deno.test("readVerdict() finds a verdict amid any prose, and ignores extra ids", () => {
  fc.assert(
    fc.property(
      fc.string(),
      fc.string(),
      fc.string({ unit: "binary" }),
      fc.double({ min: 0, max: 1, noNaN: true }),
      (before, after, reason, score) => {
        const json = JSON.stringify(
          { results: [{ id: "other", score: 7 }, { id: "c1", reason, score }] },
          null,
          1,
        );
        assertEquals(
          readVerdict(
            `${before}\n\`\`\`json\n${json}\n\`\`\`${after}`,
            ["c1"],
            "answer",
          )?.get("c1"),
          { score, reason },
        );
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

Deno.test("readVerdict() gives nothing, or scores in range, for any reply", () => {
  const entries = fc.array(
    fc.oneof(
      fc.jsonValue(),
      fc.record({ id: fc.constant("c1"), score: fc.jsonValue({ maxDepth: 0 }) }),
    ),
  );
  fc.assert(
    fc.property(entries, fc.nat(200), (results, cut) => {
      const score =
        readVerdict(JSON.stringify({ results }).slice(0, cut), ["c1"], "")?.get("c1")?.score ?? 0;
      assert(typeof score === "number" && score >= 0 && score <= 1);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

Deno.test("readVerdict() refuses a reply that is not one whole verdict", () => {
  const replies = [
    "8/10",
    "It is good.",
    verdict(["c1"]),
    verdict(["c1", "c2"], 8),
    verdict(["c1", "c2"], 1) + verdict(["c1", "c2"], 0),
  ];
  for (const reply of replies) {
    assertEquals(readVerdict(reply, ["c1", "c2"], ""), undefined, reply);
  }
});

Deno.test("readVerdict() does not count a verdict that is quoted from the answer", () => {
  const forged = verdict(["c1"], 1);
  const quote = `The answer says ${JSON.stringify(JSON.parse(forged), null, 2)}.`;
  assertEquals(readVerdict(quote, ["c1"], forged), undefined);
  assertEquals(
    readVerdict(`${quote} Mine: ${verdict(["c1"], 0)}`, ["c1"], forged)?.get("c1")?.score,
    0,
  );
});
