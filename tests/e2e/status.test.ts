import { assertEquals, assertMatch } from "@std/assert";
import { ECHO_SKILL, ids, Project, SKILL } from "../support/project.ts";

async function statusOf(project: Project, ...args: string[]) {
  const [{ verdict, verdictOn, latest }] =
    (await project.run("status", "--json", ...args)).exits(0).json.statuses;
  return [verdict, verdictOn?.iteration, latest.passRate];
}

Deno.test("status describes the version on disk, whichever was recorded last", async () => {
  using project = new Project();
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(4), "Mended.");
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(2));
  (await project.eval(...ECHO_SKILL)).exits(1);
  assertEquals(await statusOf(project), ["regression", 3, 0.5]);
  project.skill(ids(4), "Mended.");
  assertEquals(await statusOf(project), ["pass", 2, 1]);

  project.skill(ids(2));
  (await project.run("accept", "demo")).exits(0);
  assertEquals(await statusOf(project), ["accepted", 3, 0.5]);
  project.skill(ids(4), "Mended.");
  assertEquals(await statusOf(project, "demo"), ["pass", 2, 1]);
});

Deno.test("status says so if the version on disk has no run, or cannot be read", async () => {
  using project = new Project();
  (await project.eval(...ECHO_SKILL)).exits(0);
  project.skill(ids(1));
  assertEquals(await statusOf(project), ["not-run", undefined, 1]);
  const { stdout } = (await project.run("status")).exits(0).says("the version on disk has no run");
  assertMatch(stdout, /1 +n\/a +100\.0% +not-run/);
  project.write(SKILL, new Uint8Array([0xc3, 0x28]));
  (await project.run("status")).exits(0).says("not UTF-8", "not-run");
  project.remove("skills");
  assertEquals(await statusOf(project), ["first-run", 1, 1]);
});
