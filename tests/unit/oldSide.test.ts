import { assertEquals, assertStringIncludes } from "@std/assert";
import { optionsOf, readConfig } from "../../src/cli/config.ts";
import { withCliSession } from "../../src/cli/session.ts";
import type { Flags } from "../../src/engine/options.ts";
import { makePlan } from "../../src/engine/planning/makePlan.ts";
import { withOldSides } from "../../src/engine/planning/oldSide.ts";
import { findSkill } from "../../src/skills/find.ts";
import { openProject } from "../../src/store/project.ts";
import { Secrets } from "../../src/support/secrets.ts";
import { ECHO_SKILL, ids, Project, SKILL } from "../support/project.ts";

const CONFIG = ".agenthood/config.json";

/** The plan of a skill under `--changed main`. */
async function planOf(from: Project, name: string, flags: Flags = {}) {
  const project = openProject(from.dir);
  const change = { ref: "main", base: await from.git("rev-parse", "main"), gateChanges: [] };
  const config = readConfig(project.configPath, new Secrets());
  return withCliSession(
    { project, config, flags, operands: [], options: optionsOf(config, flags) },
    { ifInterrupted: "", makesCalls: false },
    (session) =>
      withOldSides(
        session,
        change,
        (oldSideOf) => makePlan(session, findSkill(project.root, name), { oldSideOf }),
      ),
  );
}

Deno.test("the old side says where the skill lay, and what the branch accepts", async () => {
  using project = new Project();
  (await project.eval(...ECHO_SKILL)).exits(0);
  (await project.run("accept", "demo")).exits(0);
  await project.commit();
  const flags = { command: ECHO_SKILL[1] };
  const same = await planOf(project, "demo", flags);
  assertEquals(same.against!.skill!.versionHash, same.skill.versionHash);
  assertEquals(same.against!.accepted, []);

  project.skill(ids(2));
  const { record } = (await project.eval(...ECHO_SKILL, "--json")).json;
  (await project.run("accept", "demo")).exits(0);
  await project.git("mv", "skills/demo", "skills/next");
  const { skill, ...side } = (await planOf(project, "next", flags)).against!;
  assertEquals(skill!.versionHash, same.skill.versionHash);
  assertEquals(side, {
    name: "main",
    isBase: true,
    commit: await project.git("rev-parse", "main"),
    skillPath: "skills/demo",
    accepted: [record.runId],
    agent: undefined,
  });
});

Deno.test("the old side has an agent only if the base chooses another, with the same tools", async () => {
  using project = new Project();
  project.write(CONFIG, { provider: "ollama", model: "a" });
  await project.commit();
  project.write(CONFIG, { provider: "ollama", eval: { model: "a", judgeModel: "b" } });
  assertEquals((await planOf(project, "demo")).against!.agent, undefined);
  project.write(CONFIG, { provider: "ollama", model: "b" });
  assertEquals((await planOf(project, "demo", { model: "c" })).against!.agent, undefined);
  project.skill([], "Read notes.md.");
  project.write("skills/demo/notes.md", "Notes.");
  const { agent, against } = await planOf(project, "demo");
  assertEquals([against!.agent!.model, agent!.model], ["a", "b"]);
  assertEquals([against!.agent!.abilities.workspace, agent!.abilities.workspace], [true, true]);
});

Deno.test("the old side's command is refused without consent", async () => {
  using project = new Project();
  project.write(CONFIG, { eval: { command: ECHO_SKILL[1] } });
  await project.commit();
  project.write(CONFIG, { provider: "ollama", model: "a" });
  const refused = (await planOf(project, "demo", { json: true })).against!;
  assertEquals(refused.agent, undefined);
  assertStringIncludes(refused.error!, "needs your consent for eval.command");
  const { agent, error } = (await planOf(project, "demo", { trustConfig: true })).against!;
  assertEquals([agent!.provider, error], ["command", undefined]);
});

Deno.test("the old side has siblings only if they were others", async () => {
  using project = new Project();
  const describe = (name: string, text: string) =>
    project.write(`skills/${name}/SKILL.md`, `---\nname: ${name}\ndescription: ${text}\n---\n`);
  for (const name of ["demo", "edited", "ignored", "kept", "removed"]) describe(name, "Old.");
  project.write(".gitignore", "ignored/\n");
  project.write("skills/demo/evals/trigger-evals.json", [{ query: "q", should_trigger: true }]);
  await project.commit();
  const siblingsOf = async (name: string) => {
    const flags: Flags = { triggers: true, provider: "ollama", model: "a" };
    const { siblings } = (await planOf(project, name, flags)).against!;
    return siblings && [...siblings].map(([name, { description }]) => `${name} ${description}`);
  };
  project.write(SKILL, `${project.read(SKILL)}More.`);
  await project.git("mv", "skills/demo", "skills/next");
  assertEquals(await siblingsOf("next"), undefined);
  for (const name of ["edited", "added"]) describe(name, "New.");
  project.remove("skills/removed");
  assertEquals(
    await siblingsOf("next"),
    ["edited Old.", "ignored Old.", "kept Old.", "removed Old."],
  );
});
