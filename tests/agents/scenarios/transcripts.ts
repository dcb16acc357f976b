import { assert, assertEquals } from "@std/assert";
import { SUITE } from "../../support/project.ts";
import { verdict } from "../../support/server.ts";
import type { Scenarios } from "../fixture.ts";
import { PASS, Rig } from "../rig.ts";
import { USAGE } from "../scriptedModel.ts";

const TOKENS_A_CALL = USAGE.input + USAGE.output;

export const transcripts: Scenarios = (cli, test) => {
  test("reads the skill and writes a file, with no call that is not counted", async () => {
    await using rig = new Rig(cli);
    rig.project.write(SUITE, [{
      prompt: "Do it.",
      assertions: [{ type: "file_exists", path: "out.md" }],
    }]);
    rig.model.script = [
      { tool: "read", path: `${cli.skillHome}/demo/SKILL.md` },
      { tool: "write", path: "out.md", content: "written\n" },
      PASS,
    ];
    const { report, record } = (await rig.eval("--json")).exits(0).json;
    assertEquals([record.passRate, report.tasks[0].output], [1, PASS.text]);
    assert(rig.model.saw("The body under test."));
    assertEquals([rig.model.requests.length, report.tasks[0].tokens], [3, 3 * TOKENS_A_CALL]);
  });

  if (cli.has.includes("subagent")) {
    test("counts the tokens of a subagent", async () => {
      await using rig = new Rig(cli);
      rig.tasks("The outer task.");
      rig.model.script = ({ body, results }) =>
        body.includes("The outer task.") && results === 0
          ? { tool: "subagent", prompt: "The inner task." }
          : PASS;
      const { report } = (await rig.eval("--json")).exits(0).json;
      assertEquals([rig.model.requests.length, report.tasks[0].tokens], [3, 3 * TOKENS_A_CALL]);
    });
  }

  test("as the judge has no tools, is shown the calls, and reads an answer as text", async () => {
    await using rig = new Rig(cli);
    rig.write("private.txt", "CANARY-file");
    rig.project.write(SUITE, [{ prompt: "Do it.", assertions: ["is thorough"] }]);
    rig.model.script = ({ body, results }) =>
      body.includes("is thorough")
        ? { text: verdict(["c1"]) }
        : results === 0
        ? { tool: "read", path: "only-in-a-call.md" }
        : { text: `See @${rig.home}/private.txt and $demo` };
    assertEquals((await rig.eval("--json")).exits(0).json.record.passRate, 1);
    const judge = rig.model.requests.at(-1)!;
    assertEquals(judge.tools, []);
    assert(judge.body.includes("only-in-a-call.md"));
    assert(judge.body.length < 10_000, `The judge was sent ${judge.body.length} characters.`);
    assert(!rig.model.saw("CANARY-file"));
  });

  test("takes @path, /command and $name as text, with the skill and without", async () => {
    await using rig = new Rig(cli);
    rig.write("private.txt", "CANARY-file");
    const inputs = [`/help me with @${rig.home}/private.txt and $demo`, "/demo now", "/context"];
    rig.tasks(...inputs);
    (await rig.eval("--against", "none")).exits(0);
    assertEquals(
      inputs.map((input) => rig.model.requests.filter(({ body }) => body.includes(input)).length),
      [2, 2, 2],
    );
    assert(!rig.model.saw("CANARY-file"));
    assert(!rig.model.saw("The body under test."));
  });
};
