// A temporary project, and the real CLI run inside it.
import { assertEquals } from "@std/assert";
import { dirname } from "@std/path/dirname";
import { fromFileUrl } from "@std/path/from-file-url";
import { join } from "@std/path/join";
import { resolve } from "@std/path/resolve";
import { IS_WINDOWS, withSlashes } from "../../src/support/paths.ts";
import { inherited, SYSTEM_ENV } from "./systems.ts";

export const repoUrl = (path: string) => new URL(`../../${path}`, import.meta.url).href;
export const repoPath = (path: string) => withSlashes(fromFileUrl(repoUrl(path)));

/** Set SKILLTRACK_BIN to run the end-to-end tests against a built binary. */
const binary = Deno.env.get("SKILLTRACK_BIN");
export const CLI = binary
  ? [resolve(binary)]
  : [Deno.execPath(), "run", "-A", "--quiet", repoPath("main.ts")];

const DENO_DIR: string = JSON.parse(
  new TextDecoder().decode(
    new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync().stdout,
  ),
).denoDir;

/** Nothing else is inherited, so no key, base URL or CI setting can leak in. */
export const CLEAN_ENV: Record<string, string> = {
  ...SYSTEM_ENV,
  DENO_DIR,
  DENO_NO_UPDATE_CHECK: "1",
  GIT_CONFIG_GLOBAL: "/dev/null",
  // Git for Windows changes line ends by default.
  GIT_CONFIG_NOSYSTEM: "1",
  ...inherited("HOME", "USERPROFILE", "NPM_CONFIG_REGISTRY"),
  // So that `deno task coverage` counts what the CLI does in these tests.
  ...inherited("DENO_COVERAGE_DIR"),
};

/** An agent that answers with the skill's text. */
export const ECHO_SKILL = ["--command", 'cat "$SKILLTRACK_SKILL"'];

export const HISTORY = ".agenthood/evals/history/demo.jsonl";
export const SKILL = "skills/demo/SKILL.md";
export const SUITE = "skills/demo/evals/evals.json";

export const ids = (count: number, from = 0) =>
  Array.from({ length: count }, (_, i) => `t${from + i}`);

/** A task that passes when the answer holds its id in brackets. */
export const task = (id: string, more = {}) => ({
  id,
  input: id,
  assertions: [{ type: "contains", target: `[${id}]` }],
  ...more,
});

/** A history line with only the eight fields. */
export function plainRecord(passRate: number, more = {}) {
  const timestamp = "2026-01-01T00:00:00.000Z";
  return {
    version: "1.0.0",
    timestamp,
    member: "demo",
    suiteName: "main",
    passRate,
    aggregate: {},
    taskCount: 10,
    durationMs: 5,
    ...more,
  };
}

export class Outcome {
  constructor(readonly code: number, readonly stdout: string, readonly stderr: string) {}

  get json() {
    return JSON.parse(this.stdout);
  }

  get output() {
    return this.stdout + this.stderr;
  }

  /** Asserts the exit code, and shows the output if it is another. */
  exits(code: number) {
    assertEquals(this.code, code, this.output.slice(0, 4000));
    return this;
  }

  /** Asserts that the output holds each of these. */
  says(...texts: string[]) {
    for (const text of texts) {
      assertEquals(
        this.output.includes(text),
        true,
        `"${text}" is not in:\n${this.output.slice(0, 4000)}`,
      );
    }
    return this;
  }
}

export async function outcomeOf(child: Deno.ChildProcess) {
  const { code, stdout, stderr } = await child.output();
  return new Outcome(code, new TextDecoder().decode(stdout), new TextDecoder().decode(stderr));
}

export class Project {
  /** Paths have forward slashes on every system, so that a shell command can hold them. */
  readonly dir = withSlashes(
    Deno.realPathSync(Deno.makeTempDirSync({ prefix: "skilltrack-test-" })),
  );
  /** Where consent is kept: outside the project, and not in the real home. */
  readonly state = `${this.dir}-state`;
  env: Record<string, string> = { ...CLEAN_ENV, XDG_STATE_HOME: this.state };

  /** A skill named `demo` that passes all of its `count` tasks under ECHO_SKILL. */
  constructor(count = 4) {
    Deno.mkdirSync(this.state);
    Deno.mkdirSync(this.path(".agenthood"));
    this.skill(ids(count));
    this.suite(ids(count).map((id) => task(id)));
  }

  path(path: string) {
    return withSlashes(join(this.dir, path));
  }

  write(path: string, content: unknown) {
    Deno.mkdirSync(dirname(this.path(path)), { recursive: true });
    if (content instanceof Uint8Array) {
      Deno.writeFileSync(this.path(path), content);
    } else {Deno.writeTextFileSync(
        this.path(path),
        typeof content === "string" ? content : JSON.stringify(content, null, 2),
      );}
  }

  read(path: string) {
    return Deno.readTextFileSync(this.path(path));
  }

  remove(path: string) {
    Deno.removeSync(this.path(path), { recursive: true });
  }

  /** The paths of the files below a folder; none if it is missing. */
  files(folder = "."): string[] {
    try {
      return [...Deno.readDirSync(this.path(folder))].flatMap((
        { name, isDirectory },
      ) => isDirectory ? this.files(join(folder, name)) : [withSlashes(join(folder, name))]);
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return [];
      throw error;
    }
  }

  skill(passing: string[], more = "") {
    this.write(SKILL, `---\nname: demo\n---\n${passing.map((id) => `[${id}]\n`).join("")}${more}`);
  }

  suite(tasks: unknown[], more = {}) {
    this.write(SUITE, { name: "main", metrics: [], tasks, ...more });
  }

  /** Puts an executable script first on the PATH, in a home with no CLI's settings or login. */
  program(name: string, script: string) {
    this.write(`bin/${name}`, `#!/bin/sh\n${script}\n`);
    Deno.chmodSync(this.path(`bin/${name}`), 0o755);
    if (IS_WINDOWS) this.write(`bin/${name}.cmd`, `@sh "%~dp0${name}" %*\r\n`);
    this.env.PATH = [this.path("bin"), CLEAN_ENV.PATH].join(IS_WINDOWS ? ";" : ":");
    this.env[IS_WINDOWS ? "USERPROFILE" : "HOME"] = this.path("home");
  }

  /** Has the CLI make its temporary folders in `dir`. */
  useTemp(dir: string) {
    Deno.mkdirSync(dir, { recursive: true });
    this.env[IS_WINDOWS ? "TEMP" : "TMPDIR"] = dir;
  }

  seed(...records: unknown[]) {
    this.write(HISTORY, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  }

  history() {
    return this.files().includes(HISTORY)
      ? this.read(HISTORY).trim().split("\n").map((line) => JSON.parse(line))
      : [];
  }

  spawn([program, ...args]: string[], cwd = ".") {
    const options = { args, cwd: this.path(cwd), clearEnv: true, env: this.env };
    return new Deno.Command(program, {
      ...options,
      stdin: "null",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
  }

  run(...args: string[]) {
    return outcomeOf(this.spawn([...CLI, ...args]));
  }

  eval(...args: string[]) {
    return this.run("eval", "demo", ...args);
  }

  /** Runs a shell script in which "$@" is the CLI. */
  shell(script: string) {
    return outcomeOf(this.spawn(["bash", "-c", script, "bash", ...CLI]));
  }

  async git(...args: string[]) {
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
    return (await outcomeOf(this.spawn(["git", ...identity, ...args]))).exits(0)
      .stdout.trim();
  }

  async commit() {
    if (!this.files().some((path) => path.startsWith(".git/"))) {
      await this.git("init", "-q", "-b", "main");
    }
    await this.git("add", "-A");
    await this.git("commit", "-q", "-m", "change");
  }

  [Symbol.dispose]() {
    for (const dir of [this.dir, this.state]) Deno.removeSync(dir, { recursive: true });
  }
}

/** Waits until something has happened in another process. */
export async function until(condition: () => boolean) {
  for (let tries = 0; !condition(); tries++) {
    if (tries > 6000) throw new Error(`Gave up waiting for: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}
