import { assertEquals, assertRejects } from "@std/assert";
import type { CliCall } from "../../../src/agents/clis/cli.ts";
import { isolateCodex } from "../../../src/agents/clis/codex/home.ts";
import { COPILOT_ADAPTER } from "../../../src/agents/clis/copilot/launch.ts";
import { FatalCallError } from "../../../src/agents/model.ts";
import { join } from "../../../src/support/paths.ts";
import { Project } from "../../support/project.ts";

const callIn = (project: Project, more: Partial<CliCall> = {}): CliCall => ({
  role: "agent",
  program: "never-started",
  prompt: "hi",
  followUps: [],
  scripts: [],
  extraArgs: [],
  allowShell: false,
  isolate: false,
  workspace: project.dir,
  scratch: project.state,
  ...more,
});

Deno.test("copilot is denied the shell, unless it is allowed or the user sets the permissions", async () => {
  using project = new Project(0);
  const guarded = ["--allow-tool=write", "--deny-tool=shell", "--disallow-temp-dir"];
  const own = ["--yolo", "--allow-all", "--allow-all-tools", "--allow-tool=shell(git:*)"];
  const table: [Partial<CliCall>, string[]][] = [
    [{}, guarded],
    [{ extraArgs: ["--allow-all-urls"] }, [...guarded, "--allow-all-urls"]],
    [{ allowShell: true }, ["--allow-all"]],
    [{ role: "judge", allowShell: true }, ["--available-tools=none"]],
    [{ extraArgs: ["--allow-tool", "shell"], allowShell: true }, ["--allow-tool", "shell"]],
    ...own.map((flag): [Partial<CliCall>, string[]] => [{ extraArgs: [flag] }, [flag]]),
  ];
  for (const [more, expected] of table) {
    const { args } = (await COPILOT_ADAPTER.launch(callIn(project, more))).run("hi");
    const session = args.findIndex((arg) => arg.startsWith("--session-id="));
    assertEquals(args.slice(session + 1), expected, JSON.stringify(more));
  }
});

/** Which home an isolated codex gets, if the user's holds these files. */
async function codexHomeWith(files: Record<string, string>) {
  using project = new Project(0);
  for (const [name, text] of Object.entries(files)) project.write(`codex/${name}`, text);
  const before = Deno.env.get("CODEX_HOME");
  Deno.env.set("CODEX_HOME", project.path("codex"));
  try {
    const { env, args, finish } = await isolateCodex(callIn(project, { isolate: true }));
    await finish?.();
    const isOwn = args.includes("--ignore-user-config");
    assertEquals(env?.CODEX_HOME, isOwn ? undefined : join(project.state, "codex"));
    return isOwn ? "own" : "throwaway";
  } finally {
    if (before === undefined) Deno.env.delete("CODEX_HOME");
    else Deno.env.set("CODEX_HOME", before);
  }
}

const storing = (store: string, more = "") => ({
  "config.toml": `cli_auth_credentials_store = "${store}"\n${more}`,
});

Deno.test("codex stays in the user's home only if the login that it needs is in a keyring", async () => {
  const login = { "auth.json": "{}" };
  const provider = 'model_provider = "p"\n[model_providers.p]\nname = "p"\n';
  const table: [Record<string, string>, string][] = [
    [{}, "throwaway"],
    [login, "throwaway"],
    [storing("file"), "throwaway"],
    [storing("auto"), "own"],
    [{ ...storing("auto"), ...login }, "throwaway"],
    [storing("keyring"), "own"],
    [{ ...storing("keyring"), ...login }, "own"],
    [storing("keyring", provider), "throwaway"],
    [storing("keyring", `${provider}requires_openai_auth = true`), "own"],
  ];
  for (const [files, home] of table) {
    assertEquals(await codexHomeWith(files), home, JSON.stringify(files));
  }
});

Deno.test("codex is not run in a home whose instructions it would read", async () => {
  for (const name of ["AGENTS.md", "AGENTS.override.md"]) {
    const home = (store: string, text: string) =>
      codexHomeWith({ ...storing(store), [name]: text });
    await assertRejects(() => home("keyring", "Be brief."), FatalCallError, name);
    assertEquals(await home("keyring", ""), "own");
    assertEquals(await home("file", "Be brief."), "throwaway");
  }
});
