import type { Action, Protocol, ToolCall } from "./scriptedModel.ts";

/** The person who runs skilltrack. Paths are relative to their home. */
export interface User {
  home: string;
  env: Record<string, string>;
  /** The scripted model's address, with no path. */
  url: string;
  /** Writes text as it is, and anything else as JSON. */
  write(path: string, content: unknown): void;
  /** Adds keys to a JSON file, which need not exist. */
  merge(path: string, keys: Record<string, unknown>): void;
}

/** What a personal set-up is made of. Each leaves a mark if the CLI uses it. */
export interface Canaries {
  /** A SKILL.md for a personal skill named `demo`, as the one under test is. */
  skill: string;
  memory: string;
  /** The path of a program that takes no arguments. */
  hook: string;
  /** The same, for an MCP server on stdio. */
  mcpServer: string;
  /** A folder above every workspace, relative to the home, and what to put in it. */
  parent: { dir: string; memory: string; /** Named `above`. */ skill: string };
}

export type Leak = "skill" | "memory" | "hook" | "mcp" | "parent";

/** A way to be logged in with no key in the environment. */
export type Login = (user: User, secret: string) => void;

/** All that the scenarios need to know about one CLI. */
export interface Fixture {
  name: string;
  protocol: Protocol;
  /** Where the skill under test is, in a workspace. */
  skillHome: string;
  /** Flags that every run needs, such as a model. */
  flags?: string[];
  callFor(action: Action): ToolCall;
  /** The actions that it has a tool for, of those that only some CLIs have. */
  has: ("skill" | "subagent")[];
  /** Points it at the scripted model, in the user's own settings, and leaves it logged out. */
  connect(user: User): void;
  /** Logs in by a key in the environment. Scenarios use this unless they are about logins. */
  useKey: Login;
  /** The secret must reach the model in a header. */
  storedLogins: Record<string, Login>;
  /** The file that the first of them writes, if any, as `sh` finds it in the CLI's environment. */
  loginFile?: string;
  plant(user: User, canaries: Canaries): void;
  /** The canaries that it picks up when it is not isolated. */
  leaks: Leak[];
  /** Arguments by which a user lets it run shell commands, in place of skilltrack's. */
  ownPermissions: string[];
}

/** Declares tests that every CLI must pass. */
export type Scenarios = (
  cli: Fixture,
  test: (name: string, run: () => Promise<void>) => void,
) => void;
