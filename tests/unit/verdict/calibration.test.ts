// A small, seeded part of `bench:gate`.
import { assert, assertEquals } from "@std/assert";
import { type Case, GAINS, HARMFUL, HARMLESS, measure, playOut } from "../../bench/cases.ts";
import { SYNTHETIC } from "../../bench/rates.ts";
import { seeded } from "../../support/random.ts";

function figuresOf(cases: Case[], name: string, size = 0, histories = 100) {
  const test = cases.find((test) => test.name.includes(name))!;
  const random = seeded(1);
  return measure(test, histories, () => playOut(test, test.sizes[size], SYNTHETIC, 4, random));
}

Deno.test("the gate rarely fails a harmless edit, or a run that was off", async () => {
  const harmless = await figuresOf(HARMLESS, "harmless edit", 0, 300);
  assert(harmless.alarms > 15 && harmless.fails <= 1 && harmless.trials <= 12);
  assert((await figuresOf(HARMLESS, "harmless edit, 3 to 9", 2, 200)).fails <= 1);
  assert((await figuresOf(HARMLESS, "no change, one run is off", 3)).fails <= 3);
});

Deno.test("the gate catches a break in a few trials, and names its cause", async () => {
  for (const size of [0, 1, 2]) {
    const { caught, alarmTrials, cause, waves } = await figuresOf(
      HARMFUL,
      "an edit breaks 1 of 4",
      size,
    );
    assert(caught >= 98 && alarmTrials <= 9 && cause >= 95 && waves <= 4);
  }
  assert((await figuresOf(HARMFUL, "undoes")).caught >= 80);
  assert((await figuresOf(HARMFUL, "the model")).caught >= 95);
  assert((await figuresOf(HARMFUL, "to 40%")).caught >= 95);
  assert((await figuresOf(HARMFUL, "1 of 20")).caught >= 95);
});

Deno.test("the gate confirms a fix, and no harmless edit", async () => {
  const fix = await figuresOf(GAINS, "fixes");
  assert(fix.gains >= 90 && fix.trials <= 12);
  assert((await figuresOf(GAINS, "harmless")).gains <= 2);
});

// The figures in docs/calibration.md hold only while these do. If they move, measure those again.
Deno.test("the gate spends what it spent when it was calibrated", async () => {
  const spent = [];
  for (const test of [...HARMLESS, ...HARMFUL, ...GAINS]) {
    spent.push((await figuresOf([test], "", Math.min(1, test.sizes.length - 1), 25)).trials);
  }
  assertEquals(
    spent.map((trials) => trials.toFixed(2)).join(" "),
    "2.64 9.44 2.32 8.52 2.72 7.84 6.80 15.52 6.92 3.44 " +
      "6.76 6.92 6.56 7.56 4.20 7.88 10.08 16.88 10.84 7.56 10.20",
  );
});
