// The programs that are timed.
import config from "../../../deno.json" with { type: "json" };
import { CLI, repoPath } from "../../support/project.ts";
import type { ModelServer } from "../../support/server.ts";
import type { Contender } from "./measure.ts";

const BARE_DENO = [Deno.execPath(), "run", "-A", "--no-config"];
const V8_FLAGS = config.tasks.embed.split(" ").filter((word) => word.startsWith("--v8-flags"));
/** What `deno task compile` embeds, run as the binary runs it. */
const BUNDLE = [...BARE_DENO, ...V8_FLAGS, repoPath("dist/skilltrack.js")];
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
  command: [...BARE_DENO, repoPath(`tests/bench/speed/floors/${file}`), ...args],
});
