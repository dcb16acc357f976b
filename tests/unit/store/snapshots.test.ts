import { assert, assertEquals } from "@std/assert";
import { evaluate } from "../../../src/mod.ts";
import { readSkill } from "../../../src/skills/read.ts";
import type { Skill } from "../../../src/skills/skill.ts";
import { headCommitOf, openProject } from "../../../src/store/project.ts";
import { Snapshots } from "../../../src/store/snapshots.ts";
import { Secrets } from "../../../src/support/secrets.ts";
import { ids, Project, SKILL } from "../../support/project.ts";

const STORE = ".git/skilltrack";

const read = (project: Project, root = ".") =>
  readSkill(project.path(`${root}/skills/demo`), project.path(root));
const snapshotsOf = (project: Project, root = ".") =>
  new Snapshots(openProject(project.path(root)));

async function save(project: Project, root = ".") {
  const skill = await read(project, root);
  await snapshotsOf(project, root).save(skill, new Secrets());
  return skill.versionHash;
}

Deno.test("Snapshots gives a version back whole, refuses a damaged one, and repairs it", async () => {
  using project = new Project();
  await project.git("init", "-q");
  project.write("skills/demo/assets/logo.png", new Uint8Array([137, 0, 255]));
  project.write("skills/demo/run.bat", "\ufeffecho\r\n");
  Deno.chmodSync(project.path("skills/demo/run.bat"), 0o755);
  const hash = await save(project);
  const contents = (skill?: Skill) =>
    skill?.files.map(({ path, bytes, executable }) => [path, bytes, Boolean(executable)]);
  const load = async () => contents(await snapshotsOf(project).load(hash));
  assertEquals(await load(), contents(await read(project)));

  const path = project.files(`${STORE}/files`).find((path) => project.read(path).includes("[t0]"))!;
  project.write(path, project.read(path).replace("[t0]", "[t9]"));
  assertEquals(await load(), undefined);
  await save(project);
  assertEquals(await load(), contents(await read(project)));
});

Deno.test("what was stored before git init is not committed, and then outlasts git clean", async () => {
  using project = new Project();
  const first = await save(project);
  await project.commit();
  assertEquals(await project.git("ls-files", ".agenthood"), "");
  project.skill(ids(1));
  await save(project);
  await project.git("clean", "-xfdq");
  assert(await snapshotsOf(project).load(first));
});

Deno.test("worktrees share one store, and prune keeps what another one's history needs", async () => {
  using project = new Project();
  await project.commit();
  await project.git("worktree", "add", "-q", "other");
  Deno.mkdirSync(project.path("other/.agenthood"));
  project.write(`other/${SKILL}`, "theirs");
  const theirs = await save(project, "other");
  project.write("other/.agenthood/evals/history/demo.jsonl", theirs);
  const ours = await save(project);
  assertEquals(snapshotsOf(project).prune(new Set()), 1);
  assertEquals(project.files(`${STORE}/files`).map((path) => project.read(path)), ["theirs"]);
  assert(await snapshotsOf(project).load(theirs) && !await snapshotsOf(project).load(ours));
});

Deno.test("a submodule keeps its snapshots in its own git folder", async () => {
  using project = new Project();
  using library = new Project();
  await library.commit();
  await project.commit();
  await project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.dir, "s");
  Deno.mkdirSync(project.path("s/.agenthood"));
  await save(project, "s");
  assertEquals(project.files(".git/modules/s/skilltrack/versions").length, 1);
});

Deno.test("a git folder that cannot be written does not lose the version", async () => {
  using project = new Project();
  await project.git("init", "-q");
  project.write(STORE, "a file in the way");
  assert(await snapshotsOf(project).load(await save(project)));
});

Deno.test("headCommitOf() agrees with git on a branch, a packed branch and a detached HEAD", async () => {
  using project = new Project();
  const head = () => headCommitOf(openProject(project.dir));
  assertEquals(await head(), undefined);
  await project.commit();
  for (const step of [["status"], ["pack-refs", "--all"], ["checkout", "-q", "--detach"]]) {
    await project.git(...step);
    assertEquals(await head(), await project.git("rev-parse", "HEAD"));
  }
});

Deno.test("edits of a skill with large assets store the assets once, and commit none", async () => {
  const [edits, assets, assetBytes] = [10, 4, 50_000];
  using project = new Project(1);
  for (let i = 0; i < assets; i++) {
    project.write(`skills/demo/assets/${i}`, crypto.getRandomValues(new Uint8Array(assetBytes)));
  }
  await project.commit();
  for (let i = 0; i < edits; i++) {
    project.skill(ids(1), `Edit ${i}.`);
    await evaluate({ root: project.dir, skill: "demo", agent: ({ skill }) => skill });
  }
  await project.commit();
  const sizeOf = (paths: string[]) =>
    paths.reduce((total, path) => total + Deno.statSync(project.path(path)).size, 0);
  const committed = (await project.git("ls-files", ".agenthood")).split("\n");
  assertEquals(committed, [".agenthood/evals/history/demo.jsonl"]);
  assert(sizeOf(committed) < edits * 2_000);
  assert(sizeOf(project.files(STORE)) < assets * assetBytes + edits * 2_000);
});

Deno.test("prune keeps what a moved worktree needs, and everything while one is lost", async () => {
  using project = new Project();
  await project.commit();
  await project.git("worktree", "add", "-q", "other");
  Deno.mkdirSync(project.path("other/.agenthood"));
  project.write(`other/${SKILL}`, "theirs");
  project.write("other/.agenthood/evals/history/demo.jsonl", await save(project, "other"));
  const prune = () => snapshotsOf(project).prune(new Set());
  await save(project);
  await project.git("worktree", "move", "other", "moved");
  assertEquals(prune(), 1);
  Deno.renameSync(project.path("moved"), project.path("lost"));
  assertEquals(prune(), 0);
  await project.git("worktree", "prune");
  assertEquals(prune(), 1);
});
