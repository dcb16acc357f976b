import { assert, assertEquals } from "@std/assert";
import type { ConvergenceConfig } from "../../../src/evals/convergence.ts";
import {
  type Confirmation,
  type EvalRunRecord,
  isComplete,
  type Verdict,
} from "../../../src/evals/record.ts";
import {
  canBeAccepted,
  missingTasksIn,
  withoutUnjudgedTasks,
} from "../../../src/verdict/missingTasks.ts";
import {
  acceptanceOf,
  nextTimestamp,
  referenceSeries,
  seriesOf,
} from "../../../src/verdict/series.ts";
import { statusesOf } from "../../../src/verdict/status.ts";
import { changesBetween, provenFlips, taskStates } from "../../../src/verdict/taskStates.ts";
import { lineOf, runWith, timelineWith } from "./records.ts";

const idsOf = (runs: EvalRunRecord[]) => runs.map(({ runId }) => runId).join(" ");

Deno.test("accept replaces the runs that it knew of, but not one that a merge adds", () => {
  const [best, lower, merged] = [lineOf("best", "11"), lineOf("lower", "10"), lineOf("new", "11")];
  const accepted = acceptanceOf(lower, timelineWith([best, lower]));
  assertEquals([accepted.passRate, accepted.accepts, accepted.supersedes], [-1, "lower", ["best"]]);
  const kept = (runs: EvalRunRecord[], line: EvalRunRecord) =>
    idsOf(seriesOf(timelineWith(runs, [line]), lower).activeRuns);
  assertEquals(kept([best, merged, lower], accepted), "new lower");
  assertEquals(kept([best, merged, lower], { ...accepted, supersedes: undefined }), "lower");
  assertEquals(kept([best, lower], { ...accepted, agent: "other" }), "best lower");
});

Deno.test("accept gives a long history as a span, which is ignored if a merge adds to it", () => {
  const runs = Array.from({ length: 204 }, (_, i) => lineOf(`${i}`, "1"));
  const accepted = acceptanceOf(runs[203], timelineWith(runs));
  assertEquals(accepted.supersedesSpan, { first: "0", last: "2", count: 3 });
  const kept = (runs: EvalRunRecord[]) =>
    idsOf(seriesOf(timelineWith(runs, [accepted]), runs[0]).activeRuns);
  assertEquals(kept(runs), "203");
  assertEquals(kept(runs.toSpliced(1, 0, lineOf("new", "1"))), "0 new 1 2 203");
});

Deno.test("a new agent is compared with the previous one until it has passed", () => {
  const reference = (verdict: Verdict) =>
    referenceSeries(timelineWith([lineOf("1", "1"), lineOf("2", "0", { agent: "b", verdict })]), {
      agent: "b",
    }).agent;
  assertEquals([reference("regression"), reference("pass")], ["a", "b"]);
  const timeline = timelineWith([lineOf("1", "1")]);
  assertEquals(referenceSeries(timeline, { agent: "b", compared: true }).runs, []);
});

Deno.test("a new line sorts last, even after one from a clock that was ahead", () => {
  const timestamp = "2999-01-01T00:00:00.000Z";
  assertEquals(nextTimestamp(timelineWith([lineOf("1", "1", { timestamp })])), timestamp);
});

Deno.test("status describes the version on disk, and a partial run ends no regression", () => {
  const runs = [
    lineOf("good", "11"),
    lineOf("bad", "10", { verdict: "regression" }),
    lineOf("part", "1", { skillHash: "bad", narrowed: true, verdict: "narrowed" }),
  ];
  const config = { windowSize: 5, threshold: 0.02, minRuns: 3 } as ConvergenceConfig;
  const statusOf = (skillHash: string, accepted: EvalRunRecord[] = []) =>
    statusesOf("m", timelineWith(runs, accepted), config, 0.1, { skillHash })[0];
  const { verdict, verdictOn, best, latest } = statusOf("bad");
  assertEquals([verdict, verdictOn?.iteration, best?.iteration], ["regression", 2, 1]);
  assertEquals(latest.runId, "part");
  assertEquals([statusOf("good").verdict, statusOf("new").verdict], ["first-run", "not-run"]);
  assertEquals(statusOf("bad", [acceptanceOf(runs[1], timelineWith(runs))]).verdict, "accepted");
});

Deno.test("each task gets the state that its results show", () => {
  const stateOf = (results: string, more = {}) =>
    taskStates([...results].map((result, i) => lineOf(`${i}`, result, more)))[0].state;
  assertEquals(
    ["11", "111", "00", "000", "110", "001", "?"].map((results) => stateOf(results)),
    ["passing", "steady", "failing", "never-passing", "worse", "better", "not-judged"],
  );
  assertEquals(stateOf("101", { skillHash: "same" }), "flaky");
});

Deno.test("a change is proven by three trials on each version, but not by two", () => {
  const proven = (count: number) => {
    const on = (skillHash: string, result: string) =>
      Array.from({ length: count }, (_, i) => lineOf(skillHash + i, result, { skillHash }));
    const [old, now] = [on("old", "1"), on("new", "0")];
    return provenFlips(old[0], now[0], [...old, ...now]);
  };
  assertEquals([proven(2), proven(3)], [[], ["t0"]]);
  const { broken, fixed, added, removed } = changesBetween(
    lineOf("1", "101?"),
    lineOf("2", "01?01"),
  );
  assertEquals([broken, fixed, added, removed], [["t0"], ["t1"], ["t4"], []]);
});

Deno.test("imported results that lack more tasks than the threshold are noticed", () => {
  const timeline = timelineWith([lineOf("1", "1111111111", { skillHash: undefined })]);
  const lacking = (count: number) =>
    missingTasksIn(runWith("2", "1".repeat(10 - count)), timeline, 0.1);
  assertEquals([lacking(1).areTooMany, lacking(2).areTooMany], [false, true]);
  assertEquals(lacking(2).tasks.map(({ id }) => id), ["t8", "t9"]);
});

Deno.test("an incomplete run can be accepted only once its unjudged task is removed", () => {
  const run = lineOf("1", "1?", { incomplete: true, errorCount: 1 });
  assertEquals([canBeAccepted(run, () => ["t0", "t1"]), canBeAccepted(run, () => ["t0"])], [
    false,
    true,
  ]);
  assert(!canBeAccepted(run, () => undefined));
  const accepted = withoutUnjudgedTasks(run, run.timestamp);
  assert(isComplete(accepted) && accepted.taskCount === 1 && accepted.timestamp > run.timestamp);
});

Deno.test("a run that was replaced counts again once it is accepted", () => {
  const runs = [lineOf("1", "11"), lineOf("2", "10"), lineOf("3", "00")];
  const accepts = (accepts: string, supersedes: string[]) =>
    lineOf("", "", { accepts, supersedes });
  const acceptances = [accepts("2", ["1"]), accepts("1", ["2"]), accepts("3", [])];
  assertEquals(idsOf(seriesOf(timelineWith(runs, acceptances), {}).activeRuns), "1 3");
});

Deno.test("status compares two first runs that a merge has brought together", () => {
  const runs = ["11", "10"].map((results) => lineOf(results, results, { verdict: "first-run" }));
  const [status] = statusesOf("m", timelineWith(runs), {} as ConvergenceConfig, 0.1);
  assertEquals(status.verdict, "regression");
});

Deno.test("a proof that lists a task makes it broken only if it was tried again", () => {
  const confirmed: Confirmation = { by: "edit", drop: 1, tasks: ["0"] };
  const failed = lineOf("2", "0", { verdict: "regression", confirmed });
  const retried = { ...failed, reruns: [{ version: "2", tasks: failed.tasks! }] };
  const states = [failed, retried].map((run) => taskStates([lineOf("1", "1"), run])[0].state);
  assertEquals(states, ["worse", "broken"]);
});

Deno.test("a task that never passed is not missed when imported results lack it", () => {
  const timeline = timelineWith([lineOf("1", "10", { skillHash: undefined })]);
  assertEquals(missingTasksIn(runWith("2", "1"), timeline, 0.1), { tasks: [], areTooMany: false });
});
