import { assert, assertEquals, assertMatch } from "@std/assert";
import { outcomeOf } from "../../support/project.ts";
import type { Scenarios } from "../fixture.ts";
import { PASS, Rig } from "../rig.ts";

/** Checks that the run stops at its first task, and names the cause and the next step. */
async function assertStops(rig: Rig, cause: RegExp, ...args: string[]) {
  const starts = rig.project.path("starts");
  rig.wrap(`echo >> ${starts}; real "$@"`);
  rig.tasks("One.", "Two.", "Three.");
  const { output } = (await rig.eval("--concurrency", "1", ...args)).exits(3);
  assertMatch(output, cause);
  assertMatch(output, /log in|check|--model|--agent-arg/i);
  assertEquals(rig.project.read("starts"), "\n");
  // The CLIs wait longer before each retry, so few requests mean a short wait.
  assert(rig.model.requests.length <= 3, `It made ${rig.model.requests.length} requests.`);
}

export const failures: Scenarios = (cli, test) => {
  const causes = {
    badKey: /key|401/i,
    noQuota: /quota|credit/i,
    unknownModel: /model/i,
  };
  for (const failure of ["badKey", "noQuota", "unknownModel"] as const) {
    test(`stops the run at once on ${failure}`, async () => {
      await using rig = new Rig(cli);
      rig.model.script = [{ failure }];
      await assertStops(rig, causes[failure]);
    });
  }

  test("stops the run at once when logged out", async () => {
    await using rig = new Rig(cli, () => {});
    rig.model.script = [{ failure: "badKey" }];
    await assertStops(rig, /log ?in|key|auth/i);
  });

  test("stops the run at once on a flag that it does not know", async () => {
    await using rig = new Rig(cli);
    await assertStops(rig, /such-flag/, "--agent-arg=--no-such-flag");
  });

  for (const failure of ["rateLimit", "serverError"] as const) {
    test(`goes on after a passing ${failure}`, async () => {
      await using rig = new Rig(cli);
      rig.tasks("One.", "Two.");
      rig.model.script = () => rig.model.requests.length === 1 ? { failure } : PASS;
      const { report } = (await rig.eval("--concurrency", "1", "--json")).json;
      assertEquals(report.tasks[1].output, PASS.text);
    });
  }

  test("leaves a trial unjudged if its output cannot be read", async () => {
    await using rig = new Rig(cli);
    rig.wrap('real "$@" | tr -d "{"');
    (await rig.eval()).exits(3).says("could be read");
  });

  test("leaves nothing running after a timeout", async () => {
    await using rig = new Rig(cli);
    // The limit must outlast the CLI's start, which depends on the machine and its load.
    const start = performance.now();
    (await rig.eval("--no-record")).exits(0);
    const limit = Math.ceil(2 * (performance.now() - start) / 1000) + 2;

    const started = rig.project.path("started");
    rig.model.script = [{ tool: "shell", command: `touch ${started}; sleep 98765` }, PASS];
    (await rig.eval("--allow-shell", "--timeout", `${limit}`)).exits(3);
    assertEquals(rig.project.read("started"), "");
    const { stdout } = await outcomeOf(rig.project.spawn(["ps", "-eo", "args"]));
    assert(!stdout.includes("sleep 98765"), stdout);
    assertEquals(rig.project.files("temp"), []);
  });
};
