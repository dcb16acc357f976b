import { assertEquals, assertThrows } from "@std/assert";
import { baselinePath } from "../../../src/store/baselines.ts";
import { openProject } from "../../../src/store/project.ts";
import { InputError } from "../../../src/support/errors.ts";
import { withSlashes } from "../../../src/support/paths.ts";
import { Project } from "../../support/project.ts";
import { unixTest } from "../../support/systems.ts";

const OUTSIDE = "must be a .json file in the project";
const pathOf = (project: Project, inSuite?: string, options = {}) =>
  withSlashes(baselinePath(openProject(project.dir), "demo", options, inSuite));

Deno.test("the baseline is the one that was chosen, else the suite's, else the skill's", () => {
  using project = new Project(0);
  const baseline = `${project.state}/chosen.json`;
  assertEquals(pathOf(project, "a.json", { baseline }), baseline);
  assertEquals(pathOf(project, "not/yet/a.json"), project.path("not/yet/a.json"));
  assertEquals(pathOf(project), project.path(".agenthood/baselines/demo.json"));
});

Deno.test("a suite's baseline is a .json file in the project, and overwrites no other file", () => {
  using project = new Project(0);
  for (const path of ["../a.json", `${project.state}/a.json`, "a.md", ".agenthood/config.json"]) {
    assertThrows(() => pathOf(project, path), InputError, OUTSIDE, path);
  }
  const update = (path: string) => pathOf(project, path, { updateBaseline: true });
  project.write("package.json", { name: "app" });
  assertThrows(() => update("package.json"), InputError, "some other file");
  const names = { member: "demo", suiteName: "main" };
  project.write("old.json", { ...names, timestamp: "2026-01-01", taskCount: 1, aggregate: {} });
  for (const path of ["old.json", "new.json"]) assertEquals(update(path), project.path(path));
});

unixTest("a suite's baseline may follow a symlink only within the project", () => {
  using project = new Project(0);
  using outside = new Project(0);
  outside.write("old.json", {});
  Deno.symlinkSync(outside.dir, project.path("out"));
  Deno.symlinkSync(outside.path("old.json"), project.path("link.json"));
  Deno.symlinkSync("skills", project.path("in"));
  for (const path of ["out/old.json", "out/new.json", "out/not/yet/a.json", "link.json"]) {
    assertThrows(() => pathOf(project, path), InputError, OUTSIDE, path);
  }
  assertEquals(pathOf(project, "in/a.json"), project.path("in/a.json"));
});
