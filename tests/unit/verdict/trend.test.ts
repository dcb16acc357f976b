import { assertAlmostEquals, assertEquals } from "@std/assert";
import { detectTrend } from "../../../src/verdict/status.ts";
import { plainRecord } from "../../support/project.ts";

const trendOf = (rates: number[], taskCount = 20) =>
  detectTrend(rates.map((rate) => plainRecord(rate, { taskCount })));

Deno.test("detectTrend() gives the first verdict that matches", () => {
  assertEquals(trendOf([]).verdict, "too-few");
  assertEquals(trendOf([0.2, 1, 1, 1]).verdict, "ceiling");
  assertEquals(trendOf([0.5, 0.6, 0.7]).verdict, "too-few");
  assertEquals(trendOf([0.5, 0.55, 0.6, 0.65, 0.7]).verdict, "improving");
  assertEquals(trendOf([0.7, 0.65, 0.6, 0.55, 0.5]).verdict, "declining");
  assertEquals(trendOf([0.8, 0.8, 0.75, 0.8, 0.8, 0.8]).verdict, "plateau");
  assertEquals(trendOf([0.8, 0.4, 0.9, 0.5, 0.8]).verdict, "too-noisy");
});

Deno.test("detectTrend() fits the slope, with a floor under its error", () => {
  const { slope, margin } = trendOf([0.5, 0.55, 0.6, 0.65, 0.7]);
  assertAlmostEquals(slope, 0.05);
  assertAlmostEquals(margin!, 2.3534 * 0.025 / Math.sqrt(10));
});

Deno.test("detectTrend() finds a flat suite of any size on a plateau within 8 versions", () => {
  for (let tasks = 2; tasks <= 200; tasks++) {
    assertEquals(trendOf(Array(8).fill((tasks >> 1) / tasks), tasks).verdict, "plateau");
  }
});

Deno.test("detectTrend() averages consecutive runs of one version", () => {
  const runs = [["a", 0.2], ["a", 0.4], ["b", 0.5], ["a", 0.6]] as const;
  const { rates } = detectTrend(runs.map(([skillHash, rate]) => plainRecord(rate, { skillHash })));
  assertEquals(rates.map((rate) => rate.toFixed(1)), ["0.3", "0.5", "0.6"]);
});
