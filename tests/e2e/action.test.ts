import { assert, assertEquals } from "@std/assert";
import { parse } from "@std/yaml/parse";
import { createHash } from "node:crypto";
import { CLI, ECHO_SKILL, HISTORY, ids, outcomeOf, Project, repoPath } from "../support/project.ts";
import { failure, ModelServer } from "../support/server.ts";
import { unixTest } from "../support/systems.ts";

const ASSET = "skilltrack-x86_64-unknown-linux-gnu";
const REAL = `#!/bin/sh\nexec ${CLI.map((word) => `'${word}'`).join(" ")} "$@"\n`;
const PRINTS_ARGS = `#!/bin/sh\nprintf '<%s>' "$@"\n`;

interface Step {
  run: string;
  if?: string;
  env: Record<string, string>;
  with: Record<string, string>;
}
const { runs: { steps: [RESTORE, STEP, SAVE] } } = parse(
  Deno.readTextFileSync(repoPath("action.yml")),
) as { runs: { steps: Step[] } };

/** A release on a loopback server, and a project whose job runs the step in action.yml. */
class Job {
  readonly project = new Project();
  readonly files = new Map<string, string>();
  readonly #server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const { pathname } = new URL(url);
    // GitHub sends a download on to its storage.
    const name = /^\/owner\/tool\/releases\/download\/v1\.2\.3\/(.+)/.exec(pathname)?.[1];
    if (name) return Response.redirect(new URL(`/${name}`, url));
    const body = this.files.get(pathname.slice(1));
    return new Response(body, { status: body === undefined ? 404 : 200 });
  });

  constructor(binary: string, assets = [ASSET]) {
    const hash = createHash("sha256").update(binary).digest("hex");
    for (const asset of assets) this.files.set(asset, binary);
    this.files.set("SHA256SUMS", assets.map((asset) => `${hash}  ${asset}\n`).join(""));
  }

  run(inputs: Record<string, string> = {}, env: Record<string, string> = {}, cwd = ".") {
    const context: Record<string, string> = {
      "action_repository": "owner/tool",
      "action_ref": "v1.2.3",
      "base": "main",
      "trust-config": "false",
      "cache-key": "job-0",
      ...inputs,
    };
    Object.assign(this.project.env, {
      GITHUB_ACTIONS: "true",
      GITHUB_ACTION_PATH: repoPath("."),
      GITHUB_SERVER_URL: `http://127.0.0.1:${this.#server.addr.port}`,
      RUNNER_OS: "Linux",
      RUNNER_ARCH: "X64",
      RUNNER_TEMP: this.project.state,
    }, env);
    for (const [name, expression] of Object.entries(STEP.env)) {
      this.project.env[name] = context[/\.(\S+)/.exec(expression)![1]] ?? "";
    }
    return outcomeOf(this.project.spawn(["bash", "-c", STEP.run], cwd));
  }

  async [Symbol.asyncDispose]() {
    await this.#server.shutdown();
    this.project[Symbol.dispose]();
  }
}

unixTest("the action passes its inputs as text, and leaves no download behind", async () => {
  await using job = new Job(PRINTS_ARGS);
  assert(!STEP.run.includes("${{"));
  const args = "--note=$(echo a) *; 'b'\n\n  --json";
  const { stdout } = (await job.run({ base: "a b", args })).exits(0);
  assertEquals(stdout, "<eval><--changed=a b><--note=$(echo a) *; 'b'><--json>");
  for (const base of ["", "0".repeat(40)]) {
    assertEquals((await job.run({ base })).exits(0).stdout, "<eval><--all>");
  }
  assertEquals([...Deno.readDirSync(job.project.state)], []);
});

unixTest("the action has a runner for each binary of a release", async () => {
  const workflow = Deno.readTextFileSync(repoPath(".github/workflows/release.yml"));
  const assets = [...workflow.matchAll(/file: (\S+) }/g)].map(([, file]) => `skilltrack-${file}`);
  await using job = new Job('#!/bin/sh\nbasename "$0"\n', assets);
  const ran = [];
  for (const runner of ["Linux X64", "Linux ARM64", "macOS X64", "macOS ARM64", "Windows X64"]) {
    const [RUNNER_OS, RUNNER_ARCH] = runner.split(" ");
    ran.push((await job.run({}, { RUNNER_OS, RUNNER_ARCH })).exits(0).stdout.trim());
  }
  assertEquals(ran, assets);
  (await job.run({}, { RUNNER_ARCH: "X86" })).exits(2).says("no binary for Linux on X86");
});

unixTest("the action runs nothing whose checksum is wrong or missing", async () => {
  await using job = new Job(PRINTS_ARGS);
  job.files.set(ASSET, `${PRINTS_ARGS}\n`);
  assertEquals((await job.run()).exits(2).says("does not match").stdout, "");
  job.files.set("SHA256SUMS", "");
  assertEquals((await job.run()).exits(2).says("does not match").stdout, "");
});

unixTest("the action says what to set when it has no release to fetch", async () => {
  await using job = new Job(PRINTS_ARGS);
  (await job.run({ version: "v9.9.9" })).exits(2).says("Cannot download", "v9.9.9");
  (await job.run({ action_ref: "main" })).exits(2).says("input version");
  (await job.run({ action_ref: "main", version: "v1.2.3" })).exits(0);
  (await job.run({ action_repository: "" })).exits(2).says("local action");
});

unixTest("the action passes on each exit code", async () => {
  await using job = new Job('#!/bin/sh\nexit "$3"\n');
  for (const code of [0, 1, 2, 3]) (await job.run({ args: `${code}` })).exits(code);
});

unixTest("the action trusts the config only if its input says so", async () => {
  await using job = new Job(REAL);
  job.project.write(".agenthood/config.json", { eval: { command: ECHO_SKILL[1] } });
  await job.project.commit();
  job.project.skill(ids(3));
  (await job.run({}, { SKILLTRACK_TRUST_CONFIG: "1" })).exits(2).says("eval.command");
  (await job.run({ "trust-config": "yes" })).exits(2).says('"true" or "false"');
  (await job.run({ "trust-config": "true" })).exits(1).says("::error file=skills/demo/SKILL.md");
});

unixTest("the action fails in a shallow clone that lacks the base, and names the fix", async () => {
  await using job = new Job(REAL);
  const { project } = job;
  await project.commit();
  const base = await project.git("rev-parse", "HEAD");
  project.skill(ids(3));
  await project.commit();
  await project.git("clone", "-q", "--depth=1", `file://${project.dir}`, "clone");
  project.write("clone/.agenthood/config.json", {});
  (await job.run({ base, args: ECHO_SKILL.join("\n") }, {}, "clone")).exits(2)
    .says("git fetch", "fetch-depth: 0");
});

unixTest("with an empty key, as on a fork, the action fails only if a skill changed", async () => {
  await using job = new Job(REAL);
  await job.project.commit();
  await using server = new ModelServer(() => failure(401, "No key was given."));
  const inputs = { args: `--provider=openai\n--model=m\n--base-url=${server.url}/v1` };
  const env = { OPENAI_API_KEY: "" };
  (await job.run(inputs, env)).exits(0);
  job.project.skill(ids(3));
  (await job.run(inputs, env)).exits(3).says("OPENAI_API_KEY");
});

unixTest("a fault of the action's own exits 2, and never 1", async () => {
  await using job = new Job(PRINTS_ARGS);
  (await job.run({ "cache-key": "../a" })).exits(2).says("cache-key");
  (await job.run({}, { RUNNER_TEMP: job.project.path("missing") })).exits(2)
    .says("Cannot make a folder");
  job.project.program("chmod", "exit 1");
  (await job.run()).exits(2).says("stopped at: chmod");
});

Deno.test("the action saves its record after a failure too, where a rerun looks first", () => {
  assertEquals(SAVE.if, "always()");
  assertEquals(SAVE.with, { path: RESTORE.with.path, key: RESTORE.with.key });
  const [own] = RESTORE.with["restore-keys"].split("\n");
  assertEquals(SAVE.with.key, `${own}\${{ github.run_attempt }}`);
  assert(own.includes("github.run_id"));
});

/** The `script` and `after_script` of the GitLab recipe, from where it has the binary. */
function gitlabScript(): string {
  const recipe =
    [...Deno.readTextFileSync(repoPath("docs/ci.md")).matchAll(/```yaml\n([^`]+)/g)][1];
  const { script, after_script } =
    (parse(recipe[1]) as Record<string, Record<string, string[]>>).skills;
  const own = script.slice(script.indexOf('cd "$CI_PROJECT_DIR"') + 1);
  return `(set -eo pipefail; ${own.join("\n")}); code=$?; ${after_script.join("\n")}\nexit $code`;
}

/** Each runs one job on a fresh checkout, with the cache that the last one left. */
const RECIPES = {
  async GitHub(job: Job) {
    await job.project.git("clean", "-qfdx");
    await job.project.git("checkout", "-q", ".");
    return job.run({ args: [...ECHO_SKILL, "--json"].join("\n") }, {}, "skills");
  },
  async GitLab({ project }: Job) {
    await project.git("clean", "-qfdx", "-e", "/.agenthood/cache");
    await project.git("checkout", "-q", ".");
    project.program(
      "skilltrack",
      `exec ${REAL.split("exec ")[1].trim()} --json --command "$AGENT"`,
    );
    Object.assign(project.env, { FLAGS: "--changed main", AGENT: ECHO_SKILL[1] });
    return project.shell(gitlabScript());
  },
};

for (const [name, runJob] of Object.entries(RECIPES)) {
  unixTest(
    `on ${name}, a rerun has the red job's record, and no history is committed`,
    async () => {
      await using job = new Job(REAL);
      await job.project.commit();
      await job.project.git("checkout", "-qb", "work");
      job.project.skill(ids(2));
      await job.project.commit();
      for (const iteration of [1, 2, 3]) {
        const { results, change } = (await runJob(job)).exits(1).json;
        assertEquals([results[0].iteration, change.gateChanges], [iteration, []]);
      }
    },
  );

  unixTest(`on ${name}, the cache neither changes nor hides what a branch commits`, async () => {
    await using job = new Job(REAL);
    const { project } = job;
    (await project.eval(...ECHO_SKILL)).exits(0);
    project.write(HISTORY, project.read(HISTORY).trim());
    await project.commit();
    await project.git("checkout", "-qb", "work");
    project.skill(ids(4), "More.");
    await project.commit();
    const gateChanges = async () => (await runJob(job)).exits(0).json.change.gateChanges;
    assertEquals([await gateChanges(), await gateChanges()], [[], []]);
    assertEquals(project.history().length, 3);

    await project.git("checkout", "-q", ".");
    (await project.eval(...ECHO_SKILL)).exits(0);
    (await project.run("accept", "demo")).exits(0);
    await project.git("commit", "-qam", "accept");
    assertEquals(await gateChanges(), ['demo: a new accept resets the bar on "main".']);
    await project.git("rm", "-qf", HISTORY);
    await project.git("commit", "-qm", "clear");
    assertEquals(await gateChanges(), ["demo: its history lost 1 run, deleted or rewritten."]);
  });
}
