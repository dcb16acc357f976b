// Every command and the library, on a small suite and a large one.
import { ids, type Project, SKILL, SUITE } from "../../support/project.ts";
import { script } from "../../support/server.ts";
import { printTable } from "../table.ts";
import { cli, evalOn, library } from "./contenders.ts";
import { type Contender, inMib, inMs, measure, type Measured } from "./measure.ts";
import { followRules, projectOf, rulebook } from "./projects.ts";
import { standIn } from "./standIn.ts";

/** Gives a function that puts back what skilltrack has stored by now. */
function checkpoint(project: Project): () => void {
  const stored = project.files(".agenthood")
    .map((path) => [path, Deno.readFileSync(project.path(path))] as const);
  return () => {
    project.remove(".agenthood");
    for (const [path, bytes] of stored) project.write(path, bytes);
  };
}

/** Each starts from the same stored state, which is left as it was. */
async function measureEach(project: Project, contenders: Contender[], rounds: number) {
  const prepare = checkpoint(project);
  const rows = await measure(project, contenders.map((each) => ({ ...each, prepare })), rounds);
  prepare();
  return rows;
}

async function afterTenRuns(tasks: number, rounds: number): Promise<Measured[]> {
  await using server = standIn(followRules);
  using project = projectOf(tasks);
  project.write(".agenthood/config.json", { eval: { judgeBaseUrl: `${server.url}/v1` } });
  (await project.run("trust")).exits(0);
  for (const version of ids(10)) {
    project.write(SKILL, rulebook(tasks, `Answer, as of ${version},`));
    (await project.eval(...server.flags(), "--junit", "junit.xml")).exits(0);
  }
  const onModel = (name: string) => cli(`\`${name}\``, name, "demo", ...server.flags());
  const rows = await measureEach(project, [
    cli("`--version`", "--version"),
    cli("`trust`", "trust"),
    cli("`eval --dry-run`", "eval", "demo", "--dry-run"),
    cli("`eval --history`", "eval", "demo", "--history"),
    ...["status", "tasks", "show", "diff", "accept", "init"]
      .map((name) => cli(`\`${name}\``, name, "demo")),
    cli("`record`, JUnit", "record", "demo", "junit.xml"),
    cli("`clear`", "clear", "demo", "--yes"),
    library("load and detect", "load"),
    library("`evaluate()`", "evaluate", `${server.url}/v1`),
    onModel("eval"),
    onModel("regrade"),
    onModel("coverage"),
  ], rounds);

  project.write(SKILL, rulebook(tasks, "Reply to", ["t2", "t9", "t15"]));
  (await project.eval(...server.flags(), "--confirm", "always")).exits(1);
  return [...rows, ...await measureEach(project, [onModel("blame")], rounds)];
}

async function triggers(queries: number, rounds: number): Promise<Measured[]> {
  await using server = standIn(
    script(({ user }) => user.startsWith("Yes") ? [["load_skill", { name: "demo" }]] : "No."),
  );
  using project = projectOf(1);
  project.write(
    "skills/demo/evals/trigger-evals.json",
    ids(queries).map((id, i) => ({
      query: `${i % 2 ? "No" : "Yes"} ${id}`,
      should_trigger: !(i % 2),
    })),
  );
  return await measureEach(project, [evalOn(server, "`eval --triggers`", "--triggers")], rounds);
}

async function toolLoop(tasks: number, rounds: number): Promise<Measured[]> {
  await using server = standIn(script(
    [["read_file", { path: "in.txt" }]],
    ({ outputs }) => [["write_file", { path: "out.txt", content: outputs[0] }]],
    "Done.",
  ));
  using project = projectOf(0);
  project.write(SUITE, {
    evals: ids(tasks).map((id) => ({
      id,
      prompt: `Copy in.txt to out.txt for ${id}.`,
      files: [{ path: "in.txt", content: id }],
      assertions: [{ type: "file_contains", path: "out.txt", value: id }],
    })),
  });
  const run = evalOn(server, "`eval`, with two tool calls a task");
  return await measureEach(project, [run], rounds);
}

async function measureAll(tasks: number, rounds: number): Promise<Measured[]> {
  const rows = [];
  for (const part of [afterTenRuns, triggers, toolLoop]) rows.push(...await part(tasks, rounds));
  return rows;
}

export async function commands() {
  const [small, large] = [await measureAll(20, 7), await measureAll(200, 3)];
  console.log("Every command, on an instant model\n");
  printTable(
    ["What", "20 tasks", "Peak memory", "200 tasks", "Peak memory"],
    small.map((row, i) => [row.name, inMs(row), inMib(row), inMs(large[i]), inMib(large[i])]),
  );
}
