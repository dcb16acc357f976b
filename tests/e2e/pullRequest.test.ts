import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import MarkdownIt from "markdown-it";
import { ECHO_SKILL, ids, Project, SKILL, task } from "../support/project.ts";
import { ModelServer } from "../support/server.ts";

function addSkill(project: Project, name: string, body: string, tasks: unknown[]) {
  project.write(`skills/${name}/SKILL.md`, `---\nname: ${name}\n---\n${body}\n`);
  project.write(`skills/${name}/evals/evals.json`, { name: "main", metrics: [], tasks });
}

const passing = (count: number) => ids(count).map((id) => `[${id}]`).join("\n");
const annotationsIn = (output: string) => output.match(/^::.*/gm) ?? [];

async function report(project: Project, code: number, ...args: string[]) {
  project.env.GITHUB_ACTIONS = "true";
  const { output } = (await project.run("eval", ...args, ...ECHO_SKILL, "--markdown", "out.md"))
    .exits(code);
  const markdown = project.read("out.md");
  const html: string = new MarkdownIt({ html: true }).render(markdown);
  assert(markdown.startsWith("<!-- skilltrack -->\n"));
  assert(markdown.length <= 65_536, `${markdown.length}`);
  // An open fence would swallow the end of its fold.
  assertMatch(html.match(/<\/?details>/g)!.join(""), /^(<details><\/details>)+$/);
  return { markdown, html, annotations: annotationsIn(output) };
}

Deno.test("with 2 of 30 skills changed, the regression and the gate's change lead", async () => {
  using project = new Project(1);
  const tasks = ids(2).map((id) => task(id));
  for (const name of ids(29)) addSkill(project, name, passing(2), tasks);
  (await project.run("eval", "--all", ...ECHO_SKILL)).exits(0);
  await project.commit();
  addSkill(project, "t1", `${passing(2)}\nMore.`, tasks.slice(1));
  addSkill(project, "t9", passing(1), tasks);

  const all = await report(project, 1, "--all", "--no-record");
  const changed = await report(project, 1, "--changed", "main", "--no-record");
  for (const { markdown, annotations } of [all, changed]) {
    const top = markdown.split("\n").slice(0, 10).join("\n");
    assertStringIncludes(top, "| t9 | REGRESSION | 50.0% | -50.0 | broken: t1 |");
    assertEquals(annotations.length, 1);
    assertStringIncludes(annotations[0]!, "::error file=skills/t9/SKILL.md,");
  }
  assertMatch(changed.markdown, /^.*\n.*regression \(1\), pass \(1\)\n\n> .*own gate.*t0/);
});

Deno.test("a report on 300 skills fits, with the worst first and the rest counted", async () => {
  using project = new Project(1);
  const tasks = ids(4).map((id) => task(id));
  for (const name of ["z1", "z2"]) addSkill(project, name, passing(4), tasks);
  (await project.run("eval", "--all", ...ECHO_SKILL)).exits(0);
  addSkill(project, "z1", passing(3), tasks);
  addSkill(project, "z2", `${passing(1)}\n\`\`\`\n</details>`, tasks);
  for (const name of ids(297)) addSkill(project, `${name}-${"x".repeat(50)}`, "", ["<&>"]);

  const { markdown, html, annotations } = await report(project, 2, "--all", "--blame");
  assertMatch(markdown, /\n\| z2 \| REGRESSION .*\n\| z1 \| REGRESSION .*\n\| t.* NOT RUN /);
  assertMatch(html, /<summary>z2: regression<[^]*?language-diff[^]*?<summary>z1: regression</);
  const rows = markdown.match(/\| (REGRESSION|NOT RUN) \|/g)!.length;
  assertStringIncludes(markdown, `And ${300 - rows} more, which the log has: not run (`);
  assertEquals(annotations.length, 10);
  assertMatch(annotations.join("\n"), /^.*title=z2.*\n[^]*title=z1[^]*NOT RUN/);
});

Deno.test("many long regressions each keep a row, and a name stays text in its fold", async () => {
  using project = new Project(1);
  const names = ids(12).map((id) => `a_${id}`);
  const tasks = ids(15).map((id) =>
    task(id, { assertions: [{ type: "contains", target: "<&>".repeat(100) }] })
  );
  for (const name of names) addSkill(project, name, "<&>".repeat(100), tasks);
  (await project.run("eval", "--all", ...ECHO_SKILL)).exits(0);
  for (const name of names) addSkill(project, name, "Nothing.", tasks);

  const { markdown, annotations } = await report(project, 1, "--all", "--confirm", "never");
  assertEquals(markdown.match(/\| REGRESSION \|/g)!.length, 12);
  assertStringIncludes(markdown, "<summary>a&#95;t0: regression</summary>");
  assertStringIncludes(markdown, "Cut to fit");
  assertEquals(annotations.length, 10);
});

Deno.test("each model has a row, below which is what all of them spent", async () => {
  using project = new Project(2);
  await using server = new ModelServer(() => passing(2));
  const agent = ["--provider=openai", `--base-url=${server.url}/v1`, "--model=a", "--model=b"];
  (await project.eval(...agent, "--markdown", SKILL)).exits(2).says("would overwrite");
  (await project.eval(...agent, "--markdown", "out.md")).exits(0);
  const markdown = project.read("out.md");
  assertMatch(markdown, /\| demo \(a\) \| first run .*\n\| demo \(b\) \| first run /);
  assertStringIncludes(markdown, `\n**Spent:** ${server.calls.length} calls`);
});
