import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { outcomeOf } from "../../../src/evals/run.ts";
import { type ImportedFile, importedRunOf } from "../../../src/importers/imported.ts";
import { readResults } from "../../../src/importers/read.ts";
import { Project } from "../../support/project.ts";

interface Try {
  task: number;
  variant: string;
  run: number;
  passed: boolean;
}

/** Writes tries as a harness would. Equal results give equal text wherever the format allows. */
type Layout = (tries: Try[]) => [path: string, content: unknown][];

const graded = ({ passed }: Try) => [{ text: "It works", passed }];
const gradings = (path: (one: Try) => string, field = "expectations"): Layout => (tries) =>
  tries.map((one) => [path(one), { [field]: graded(one) }]);
const byRun = (tries: Try[]) => [...Map.groupBy(tries, ({ run }) => run)];

const LAYOUTS: Record<string, Layout> = {
  "eval, variant, run": gradings((t) => `eval-${t.task}/${t.variant}/run-${t.run}/grading.json`),
  "variant, eval, run": gradings((t) => `${t.variant}/eval-${t.task}/run-${t.run}/grading.json`),
  "named evals": gradings((t) => `iteration-1/case${t.task}/${t.variant}/${t.run}/grading.json`),
  "numbered evals": gradings((t) => `iteration-1/${t.variant}/${t.task}/run${t.run}/grading.json`),
  "joined names": gradings((t) => `eval-${t.task}-${t.variant}/run-${t.run}/grading.json`),
  "named files": gradings((t) => `eval-results/case${t.task}/${t.variant}/grading-${t.run}.json`),
  "the guide's, in outputs": gradings(
    (t) => `eval-${t.task}/${t.variant}/run-${t.run}/outputs/grading.json`,
    "assertion_results",
  ),
  "fields": (tries) =>
    tries.map((
      t,
      i,
    ) => [`${i}.json`, { eval_id: t.task, config: t.variant, expectations: graded(t) }]),
  "benchmark": (tries) => [["benchmark.json", {
    runs: tries.map((t) => ({
      eval_id: t.task,
      configuration: t.variant,
      expectations: graded(t),
    })),
  }]],
  "promptfoo": (tries) =>
    byRun(tries).map(([run, own]) => [`${run}.json`, {
      results: {
        results: own.map(({ task, variant, passed }) => ({
          provider: { id: variant },
          testCase: { description: `case${task}` },
          success: passed,
          gradingResult: { pass: passed },
        })),
      },
    }]),
  "JUnit": (tries) =>
    byRun(tries.filter(({ variant }) => variant === "with_skill")).map(([run, own]) => [
      `${run}.xml`,
      `<testsuite>${
        own.map((t) => `<testcase name="${t.task}">${t.passed ? "" : "<failure/>"}</testcase>`)
          .join("")
      }</testsuite>`,
    ]),
};

const repeats = fc.array(fc.boolean(), { minLength: 1, maxLength: 3 });
const tasks = fc.array(
  fc.record(
    { with_skill: repeats, without_skill: repeats, old_skill: repeats },
    { requiredKeys: ["with_skill"] },
  ),
  { minLength: 1, maxLength: 4 },
);

for (const [name, layout] of Object.entries(LAYOUTS)) {
  Deno.test(`every trial with the skill counts once: ${name}`, async () => {
    await fc.assert(
      fc.asyncProperty(tasks, fc.nat(), async (truth, pick) => {
        using project = new Project(0);
        const written = layout(
          truth.flatMap((variants, task) =>
            Object.entries(variants).flatMap(([variant, passes]) =>
              passes.map((passed, i) => ({ task, variant, run: i + 1, passed }))
            )
          ),
        );
        for (const [path, content] of written) project.write(path, content);
        // Overlapping globs give a file twice.
        const paths = [written[pick % written.length], ...written].map(([path]) =>
          project.path(path)
        );
        const files = await Promise.all(paths.map(readResults)) as ImportedFile[];
        const select = name === "promptfoo" ? "with_skill" : undefined;
        const run = await importedRunOf(files, { member: "demo", version: "0.0.0" }, { select });
        assertEquals(
          run.tasks.map(outcomeOf).map(({ id, passes, trials }) => [id.at(-1), passes, trials])
            .sort(),
          truth.map(({ with_skill: own }, i) => [`${i}`, own.filter(Boolean).length, own.length]),
        );
      }),
      { seed: 1, numRuns: 25 },
    );
  });
}
