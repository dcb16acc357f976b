import { assertEquals } from "@std/assert";
import { Pool } from "../../../src/runner/pool.ts";

Deno.test("Pool keeps every slot busy to the end, and never runs more", async () => {
  const pool = new Pool(16);
  const calls: (() => void)[] = [];
  const call = () => new Promise<void>((resolve) => calls.push(resolve));
  const done = Promise.all(
    Array.from({ length: 200 }, () =>
      pool.run(async (giveWay) => {
        await call();
        await giveWay();
        await call();
      })),
  );
  const rounds = [];
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve));
    if (calls.length === 0) break;
    rounds.push(calls.length);
    for (const finish of calls.splice(0)) finish();
  }
  await done;
  assertEquals(rounds, Array(25).fill(16));
});

Deno.test("Pool does not make a free slot wait for a slow job", async () => {
  const pool = new Pool(2);
  const slow = Promise.withResolvers<string>();
  const first = pool.run(() => slow.promise);
  assertEquals(
    await Promise.all([1, 2, 3].map((n) => pool.run(() => Promise.resolve(n)))),
    [1, 2, 3],
  );
  slow.resolve("done");
  assertEquals(await first, "done");
});
