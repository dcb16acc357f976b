import { assertEquals } from "@std/assert";
import { ECHO_SKILL, ids, Project } from "../support/project.ts";

const CREDENTIALS = "skills/demo/credentials.json";

Deno.test("diff does not print an ignored file, unless the whole skill is ignored", async () => {
  using project = new Project(1);
  project.write(".gitignore", "credentials.json\n");
  await project.commit();
  for (const word of ["one", "two"]) {
    project.write(CREDENTIALS, `private-${word}`);
    project.skill(ids(1), `public-${word}`);
    (await project.eval(...ECHO_SKILL)).exits(0);
  }
  const { output } = (await project.run("diff", "demo")).exits(0).says(
    "+public-two",
    "credentials.json differs",
  );
  assertEquals(output.includes("private-"), false);

  project.write(".gitignore", "skills/\n");
  await project.git("rm", "-rqf", "--cached", "skills");
  (await project.run("diff", "demo")).exits(0).says("+public-two");
});

Deno.test("--against gives the ref the ignored files, so a break is not hidden", async () => {
  using project = new Project(2);
  project.write(".gitignore", "credentials.json\n");
  project.write(CREDENTIALS, "private");
  await project.commit();
  project.skill(ids(1));
  const command =
    'test -f "$(dirname "$SKILLTRACK_SKILL")/credentials.json" && cat "$SKILLTRACK_SKILL"; echo';
  const outcome = await project.eval("--against", "HEAD", "--json", "--command", command);
  assertEquals(outcome.exits(1).json.against.passRate, 1);
});
