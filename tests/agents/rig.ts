import { assert } from "@std/assert";
import { dirname } from "@std/path/dirname";
import { join } from "@std/path/join";
import { Project, task } from "../support/project.ts";
import type { Fixture, User } from "./fixture.ts";
import { ScriptedModel } from "./scriptedModel.ts";

/** The answer that passes every task. */
export const PASS = { text: "[pass]" };
export const FAIL = { text: "I could not." };

export const filesAtHome = ({ project }: Rig) =>
  Object.fromEntries(project.files("home").map((path) => [path, project.read(path)]));

/** A project, a user with a new home, and one real CLI that talks to a scripted model. */
export class Rig implements User {
  readonly project = new Project(1);
  readonly home = this.project.path("home");
  readonly env = this.project.env;
  /** The temporary folder of the run, and so the parent of its workspaces. */
  readonly temp = this.project.path("temp");
  readonly model: ScriptedModel;
  readonly url: string;

  constructor(readonly cli: Fixture, login = cli.useKey, secret = "made-up-key") {
    assert(Deno.env.has("SKILLTRACK_OFFLINE"), "Run this through tests/agents/offline.sh.");
    this.model = new ScriptedModel(cli.protocol, cli.callFor);
    this.model.script = [PASS];
    this.url = this.model.url;
    for (const dir of [this.home, this.temp]) Deno.mkdirSync(dir);
    Object.assign(this.env, { PATH: Deno.env.get("PATH"), HOME: this.home, TMPDIR: this.temp });
    this.skill("");
    this.tasks("Do it.");
    cli.connect(this);
    login(this, secret);
  }

  write(path: string, content: unknown) {
    this.project.write(join("home", path), content);
  }

  merge(path: string, keys: Record<string, unknown>) {
    const file = join("home", path);
    const exists = this.project.files(dirname(file)).includes(file);
    this.write(path, { ...exists ? JSON.parse(this.project.read(file)) : {}, ...keys });
  }

  /** Writes the skill under test. */
  skill(frontmatter: string) {
    this.project.write(
      "skills/demo/SKILL.md",
      `---\nname: demo\ndescription: Does it.\n${frontmatter}---\nThe body under test.\n`,
    );
  }

  /** A task for each input. */
  tasks(...inputs: string[]) {
    this.project.suite(inputs.map((input, i) => ({ ...task("pass"), id: `t${i}`, input })));
  }

  /** Writes a shell script in the project, and gives its full path. */
  script(path: string, text: string) {
    this.project.write(path, `#!/bin/sh\n${text}\n`);
    Deno.chmodSync(this.project.path(path), 0o755);
    return this.project.path(path);
  }

  /** Puts a script in front of the CLI. It can start the real one as `real`. */
  wrap(text: string) {
    const { name } = this.cli;
    this.script(`bin/${name}`, `real() { PATH='${this.env.PATH}' ${name} "$@"; }\n${text}`);
    this.env.PATH = `${this.project.path("bin")}:${this.env.PATH}`;
  }

  eval(...args: string[]) {
    return this.project.eval("--agent", this.cli.name, ...this.cli.flags ?? [], ...args);
  }

  async [Symbol.asyncDispose]() {
    await this.model[Symbol.asyncDispose]();
    this.project[Symbol.dispose]();
  }
}
