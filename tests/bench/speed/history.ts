// Every reader of a long history, beside a bare parse of it.
import { HISTORY, ids, plainRecord } from "../../support/project.ts";
import { seeded } from "../../../src/support/random.ts";
import { cli, evalOn, floor, library } from "./contenders.ts";
import { measure, report } from "./measure.ts";
import { projectOf } from "./projects.ts";
import { standIn } from "./standIn.ts";

/** 100,000 runs: of the eight fields alone, or each a version of its own like `own`. */
function linesLike(own?: { tasks: object[] }): string {
  const random = seeded(1);
  const hex = (length: number) =>
    Array.from({ length }, () => Math.floor(random() * 16).toString(16)).join("");
  return Array.from({ length: 100_000 }, (_, i) => {
    const outcomes = ids(20).map(() => Number(random() < 0.8));
    const passRate = outcomes.filter(Boolean).length / 20;
    const plain = plainRecord(passRate, {
      suiteName: "evals",
      timestamp: new Date(1.7e12 + i * 1e5).toISOString(),
      aggregate: { assertions: passRate },
    });
    const full = own && {
      ...own,
      ...plain,
      runId: hex(12),
      skillHash: hex(16),
      commit: hex(40),
      tasks: outcomes.map((passes, t) => ({ ...own.tasks[t], passes, checks: [passes] })),
    };
    return `${JSON.stringify(full ?? plain)}\n`;
  }).join("");
}

export async function history() {
  await using server = standIn();
  for (const isFull of [false, true]) {
    using project = projectOf(20);
    const own = (await project.eval(...server.flags(), "--json")).exits(0).json.record;
    project.write(HISTORY, linesLike(isFull ? own : undefined));
    report(
      `100,000 runs of history, as ${isFull ? "full lines for 20 tasks" : "eight-field lines"}`,
      await measure(project, [
        floor("read the file and parse each line", "read.ts", HISTORY),
        evalOn(server, "`eval --convergence`", "--convergence"),
        cli("`status`", "status"),
        cli("`eval --history --limit 20`", "eval", "demo", "--history", "--limit", "20"),
        cli("`tasks`", "tasks", "demo"),
        library("load and detect", "load"),
        library("append", "append"),
      ], isFull ? 3 : 7),
    );
  }
}
