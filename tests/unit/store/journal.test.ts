import { assertEquals } from "@std/assert";
import type { Trial } from "../../../src/evals/trial.ts";
import { Journals } from "../../../src/store/journal.ts";
import { Secrets } from "../../../src/support/secrets.ts";
import { Project } from "../../support/project.ts";

const trial: Trial = {
  status: "judged",
  answer: "",
  passed: true,
  checks: [],
  scores: {},
  reasons: {},
  durationMs: 0,
  tokens: 0,
};

function start(journals: Journals, runId: string, agent?: string) {
  const run = { runId, member: "demo", suiteName: "main", version: "1", agent, tasks: [] };
  return journals.start({
    header: { run },
    secrets: new Secrets(),
    onError(error) {
      throw error;
    },
  });
}

Deno.test("a journal of 0.1.0 is read with an unknown cost, and marked if it used a CLI", () => {
  using project = new Project();
  const journals = new Journals(project.path("runs"), "demo");
  for (const [agent, predatesIsolation] of [["cli:claude", true], ["openai/m", false]] as const) {
    start(journals, "a", agent).add({ skill: "s", task: "t", number: 0, trial });
    const read = journals.read("a", (entry) => entry)!;
    assertEquals([read.spent.calls, read.spent.costUsd], [1, null]);
    assertEquals(read.predatesIsolation, predatesIsolation);
  }
});

Deno.test("many journals that are kept open at once lose no line, during or after", async () => {
  using project = new Project();
  const journals = new Journals(project.path("runs"), "demo");
  await Promise.all([..."abcdefgh"].map(async (runId) => {
    const journal = start(journals, runId);
    await journal.keepOpenDuring(async () => {
      await Promise.resolve();
      journal.add({ skill: "s", task: "t", number: 0, trial });
      assertEquals(journals.read(runId, (entry) => entry)!.entries.length, 1);
    });
    journal.finish();
    assertEquals(journals.read(runId, (entry) => entry)!.finished, true);
  }));
});
