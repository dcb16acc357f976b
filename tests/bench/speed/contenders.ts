// The programs that are timed.
import { CLI, repoPath } from "../../support/project.ts";
import type { ModelServer } from "../../support/server.ts";
import type { Contender } from "./measure.ts";

/** What `deno task compile` embeds, and like it with no deno.json. */
const BUNDLE = [Deno.execPath(), "run", "-A", "--no-config", repoPath("dist/skilltrack.js")];
const SKILLTRACK = Deno.env.has("SKILLTRACK_BIN") ? CLI : BUNDLE;

export const skilltrack = (...args: string[]) => [...SKILLTRACK, ...args];

export const cli = (name: string, ...args: string[]): Contender => ({
  name,
  command: skilltrack(...args),
});

export const evalOn = (server: ModelServer, name: string, ...args: string[]) =>
  cli(name, "eval", "demo", ...server.flags(), ...args);

/** A program of the repository, run from source. */
export const source = (name: string, path: string, ...args: string[]): Contender => ({
  name,
  command: [Deno.execPath(), "run", "-A", "--quiet", repoPath(path), ...args],
});

export const library = (name: string, ...args: string[]) =>
  source(`library: ${name}`, "tests/bench/speed/library.ts", ...args);

/** It needs no deno.json, so it is spared the reading of one. */
export const floor = (name: string, file: string, ...args: string[]): Contender => ({
  name: `floor: ${name}`,
  command: BUNDLE.with(-1, repoPath(`tests/bench/speed/floors/${file}`)).concat(args),
});
