// The calls that everyday jobs make, as the server counts them.
import { ids, outcomeOf, type Project, SKILL } from "../../support/project.ts";
import { ModelServer } from "../../support/server.ts";
import { printTable } from "../table.ts";
import { skilltrack } from "./contenders.ts";
import { followRules, projectOf, repositoryOf, rulebook, taskIn } from "./projects.ts";

const TASKS = 20;

export async function calls() {
  /** The tasks whose next answer is wrong by chance. */
  const unlucky = new Set<string>();
  await using server = new ModelServer((call) =>
    call.ids.length === 0 && unlucky.delete(taskIn(call)) ? "Go away." : followRules(call)
  );
  const rows: string[][] = [];
  const run = (project: Project, ...args: string[]) =>
    outcomeOf(project.spawn(skilltrack(...args, ...server.flags())));
  async function count(job: string, exitCode: number, project: Project, ...args: string[]) {
    server.calls = [];
    (await run(project, ...args)).exits(exitCode);
    const judged = server.calls.filter(({ ids }) => ids.length > 0).length;
    rows.push([job, ...[server.calls.length - judged, judged, exitCode].map(String)]);
  }

  using project = projectOf(TASKS);
  const edit = (verb: string, broken?: string[]) =>
    project.write(SKILL, rulebook(TASKS, verb, broken));
  edit("Answer");
  await count("A first run", 0, project, "eval", "demo");
  await count("`coverage`, of 10 sections", 0, project, "coverage", "demo");
  await count("`regrade`", 0, project, "regrade", "demo");
  edit("Meet");
  await count("An edit that passes", 0, project, "eval", "demo");
  for (const flakes of [1, 3]) {
    edit(`Meet, in ${flakes} lines,`);
    for (const id of ids(flakes)) unlucky.add(id);
    await count(
      `An edit, and ${flakes} failed by chance`,
      0,
      project,
      "eval",
      "demo",
      "--no-record",
    );
  }
  edit("Reply to", ["t2", "t9", "t15"]);
  await count("An edit that breaks 3 tasks", 1, project, "eval", "demo");
  await count("`blame`, for those 3 of 20 changed lines", 0, project, "blame", "demo");

  server.handler = () => undefined;
  const changed = ["eval", "--changed", "main"];
  using recorded = await repositoryOf(30, TASKS, (project) => run(project, "eval", "--all"));
  await count("2 of 30 skills changed", 0, recorded, ...changed);
  using unrecorded = await repositoryOf(30, TASKS);
  await count("The same, with no history", 0, unrecorded, ...changed);

  console.log(`Calls to the model, for suites of ${TASKS} judged tasks\n`);
  printTable(["Job", "Agent", "Judge", "Exit code"], rows);
}
