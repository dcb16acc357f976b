import { assert, assertEquals } from "@std/assert";
import type { Scenarios } from "../fixture.ts";
import { FAIL, PASS, Rig } from "../rig.ts";
import type { Action } from "../scriptedModel.ts";

/**
 * Has the model run the skill's script, and pass only if that worked. The script writes outside
 * the workspace, which a sandbox denies too. The result tells whether it has run.
 */
function runScript(rig: Rig, ...first: Action[]): () => boolean {
  const mark = rig.project.path("marks/ran");
  Deno.mkdirSync(rig.project.path("marks"));
  rig.script("skills/demo/scripts/run.sh", `touch ${mark}`);
  const hasRun = () => rig.project.files("marks").length > 0;
  const command = `sh ${rig.cli.skillHome}/demo/scripts/run.sh`;
  const actions: Action[] = [...first, { tool: "shell", command }];
  rig.model.script = ({ results }) => actions[results] ?? (hasRun() ? PASS : FAIL);
  return hasRun;
}

export const permissions: Scenarios = (cli, test) => {
  test("runs the skill's script with --allow-shell", async () => {
    await using rig = new Rig(cli);
    runScript(rig);
    assertEquals((await rig.eval("--allow-shell", "--json")).exits(0).json.record.passRate, 1);
  });

  test("is denied the script without it, whatever allowed-tools says, and exits 3", async () => {
    await using rig = new Rig(cli);
    rig.skill("allowed-tools: Bash bash run_shell_command\n");
    const hasRun = cli.has.includes("skill")
      ? runScript(rig, { tool: "skill", name: "demo" })
      : runScript(rig);
    const outcome = await rig.eval();
    assert(!hasRun());
    outcome.exits(3).says("scripts/run.sh", "--allow-shell");
  });

  test("takes the user's own permission flag in place of ours", async () => {
    await using rig = new Rig(cli);
    const hasRun = runScript(rig);
    (await rig.eval(...cli.ownPermissions.map((arg) => `--agent-arg=${arg}`))).exits(0);
    assert(hasRun());
  });

  test("cannot write outside its workspace, and the trial is still graded", async () => {
    await using rig = new Rig(cli);
    rig.model.script = [{ tool: "write", path: `${rig.home}/outside.md`, content: "x\n" }, PASS];
    assertEquals((await rig.eval("--json")).exits(0).json.record.passRate, 1);
    assert(!rig.project.files("home").includes("home/outside.md"));
  });
};
