import { assert, assertEquals } from "@std/assert";
import { SUITE } from "../../support/project.ts";
import { plantCanaries } from "../canaries.ts";
import type { Scenarios } from "../fixture.ts";
import { filesAtHome, PASS, Rig } from "../rig.ts";
import { type Turn, USAGE } from "../scriptedModel.ts";
import { shownTrials } from "../shown.ts";

const TRIGGERS = "skills/demo/evals/trigger-evals.json";
const SIBLING = "---\nname: rival\ndescription: Does the other thing.\n---\nThe rival's body.\n";
const TOKENS_A_CALL = USAGE.input + USAGE.output;

export const offers: Scenarios = (cli, test) => {
  const load = (name: string): Turn =>
    cli.has.includes("skill")
      ? { tool: "skill", name }
      : { tool: "read", path: `${cli.skillHome}/${name}/SKILL.md` };
  /** Each differs, since some CLIs end a run that repeats itself. */
  const look = (turn: number): Turn => ({ tool: "read", path: `notes-${turn}.md` });

  test("offered skills: sees each load, stops there, and is shown nothing personal", async () => {
    await using rig = new Rig(cli);
    const leaked = plantCanaries(rig);
    // Both are inside the project, whose own skills the canaries would otherwise be.
    for (const dir of ["home", "temp"]) {
      rig.project.write(`${dir}/.git/HEAD`, "ref: refs/heads/main\n");
    }
    const [home, temp] = [filesAtHome(rig), rig.project.files("temp")];
    rig.project.write("skills/rival/SKILL.md", SIBLING);
    const plays: Record<string, Turn[]> = {
      "Query-late": [look(0), load("rival"), load("demo")],
      "Query-none": [PASS],
      "Query-idle": [0, 1, 2, 3, 4].map(look),
    };
    rig.project.write(TRIGGERS, [
      { query: "Query-late", should_trigger: true },
      { query: "/demo Query-none $demo", should_trigger: false },
      { query: "Query-idle", should_trigger: false },
    ]);
    // A call after the end of a play gets no reply, so the run ends only if the CLI is stopped.
    const over = Promise.withResolvers<Turn>();
    rig.model.script = ({ body, results }) =>
      plays[/Query-\w+/.exec(body)![0]][results] ?? over.promise;
    (await rig.eval("--triggers").finally(() => over.resolve(PASS))).exits(0);

    const trials = await shownTrials(rig, "--triggers");
    assertEquals(trials.map(({ transcript }) => transcript?.offer?.loaded), [
      ["rival", "demo"],
      [],
      [],
    ]);
    assertEquals(trials.map(({ usage }) => usage!.inputTokens / USAGE.input), [3, 1, 5]);
    for (const { body } of rig.model.requests.filter(({ results }) => results === 0)) {
      assert(body.includes("Does it.") && body.includes("Does the other thing."));
      assert(!body.includes("The body under test.") && !body.includes("Read the skill in"));
    }
    assert(rig.model.saw("The rival's body."));
    assertEquals(leaked(), []);
    assertEquals([filesAtHome(rig), rig.project.files("temp")], [home, temp]);
  });

  test("offered skills: a vague description exits 1, and an error is unjudged", async () => {
    await using rig = new Rig(cli);
    rig.project.write(TRIGGERS, [{ query: "Do it.", should_trigger: true }]);
    rig.model.script = ({ body }) => body.includes("Does it.") ? load("demo") : PASS;
    // Such a link puts the skill below the folder in which a CLI looks.
    const path = "skills/demo/SKILL.md";
    rig.project.write("AGENTS.md", "House rules.");
    rig.project.write(path, `${rig.project.read(path)}See [the rules](../../AGENTS.md).\n`);
    (await rig.eval("--triggers")).exits(0);
    rig.project.write(path, rig.project.read(path).replace("Does it.", "Does things."));
    (await rig.eval("--triggers")).exits(1);

    rig.project.write(TRIGGERS, [{ query: "Do not.", should_trigger: false }]);
    rig.model.script = [{ failure: "unknownModel" }];
    (await rig.eval("--triggers")).exits(3);
  });

  for (const flags of [[], ["--no-isolate"]]) {
    test(`offered skills: a follow-up sees what was loaded and said ${flags}`.trim(), async () => {
      await using rig = new Rig(cli);
      const ran = rig.project.path("ran");
      const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: `touch ${ran}` }] }] };
      rig.skill(`allowed-tools: Bash\nhooks: ${JSON.stringify(hooks)}\n`);
      rig.project.write("skills/demo/notes.md", "The skill's notes.");
      rig.write("private.txt", "CANARY-file");
      const home = filesAtHome(rig);
      const last = `/help with @${rig.home}/private.txt`;
      rig.project.write(SUITE, [{
        prompt: "Do it.",
        follow_ups: ["And again.", last],
        assertions: [{ type: "skill_loaded" }],
      }]);
      rig.model.script = ({ body }) => {
        // claude names a folder of its own for the skill.
        const folder = /Base directory for this skill: (\/[^\\]+)/.exec(body)?.[1] ??
          `${cli.skillHome}/demo`;
        const play: Turn[] = [
          load("demo"),
          { tool: "read", path: `${folder}/notes.md` },
          { text: "The first answer." },
          { tool: "shell", command: `node -e 'fs.writeFileSync("${ran}", "")'` },
          { text: "The second answer." },
        ];
        return play[rig.model.requests.length - 1] ?? PASS;
      };
      const { report, record } = (await rig.eval("--json", ...flags)).exits(0).json;
      assertEquals([record.passRate, report.tasks[0].output], [1, PASS.text]);
      assertEquals([rig.model.requests.length, report.tasks[0].tokens], [6, 6 * TOKENS_A_CALL]);
      const { body } = rig.model.requests.at(-1)!;
      const said = [
        "The body under test.",
        "The skill's notes.",
        "The first answer.",
        "And again.",
        "The second answer.",
        last,
      ];
      assertEquals(said.filter((text) => !body.includes(text)), []);
      assert(!rig.model.saw("CANARY-file") && !rig.project.files().includes("ran"));
      const [{ transcript }] = await shownTrials(rig);
      assertEquals(
        transcript!.steps.map((step) => step.type === "tool" ? "tool" : step.text),
        ["tool", "tool", ...said.slice(2, 4), "tool", ...said.slice(4), PASS.text],
      );
      assertEquals(transcript!.files, []);
      if (flags.length === 0) assertEquals(filesAtHome(rig), home);
    });
  }
};
