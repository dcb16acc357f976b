import * as v from "valibot";
import { SKILL_FILE } from "../../../skills/skill.ts";
import { isFile, statOf } from "../../../support/files.ts";
import { join } from "../../../support/paths.ts";
import { runProcess } from "../../../support/process.ts";
import { tryJson } from "../../../support/values.ts";
import {
  type CliAdapter,
  type CliCall,
  JUDGE_SYSTEM_PROMPT,
  type Launch,
  parseAs,
} from "../cli.ts";
import { pathsIn, userHome } from "../home.ts";
import { type CodexSetUp, isolateCodex, overrides, usersCodexHome } from "./home.ts";
import { PERMISSION_FLAGS, permissionArgs } from "./permissions.ts";
import { codexReader } from "./reader.ts";

export const CODEX_ADAPTER: CliAdapter = {
  skillHome: ".agents/skills",
  permissionFlags: PERMISSION_FLAGS,
  reader: codexReader,
  async launch(call) {
    const home: CodexSetUp = call.isolate ? await isolateCodex(call) : { args: [] };
    const args = [
      ...["exec", "--json", "--skip-git-repo-check"],
      ...call.model ? ["--model", call.model] : [],
      ...home.args,
      ...permissionArgs(call),
      ...call.role === "judge" ? await judgeArgs(call, home.env) : [],
      ...skillArgs(call),
      ...call.extraArgs,
    ];
    return {
      ...home,
      run: (prompt, session) => ({
        args: [...args, ...session ? ["resume", session] : [], "-"],
        stdin: withoutMentions(call, prompt),
      }),
    };
  },
};

/**
 * When a prompt holds `$name` or `[$name](path)`, codex adds that skill's text to it. No tool call
 * shows this, so it must be prevented.
 */
const MENTIONED_NAME = /(?<=\$)[\w:-]+/g;
const MENTIONED_PATH =
  /(?<=\[\$[\w:-]+\]\s*\(\s*(skill:\/\/)?)(\/|[A-Za-z]:\\)(?!\/)[^)\n]*SKILL\.md/g;
const WORD_JOINER = "\u2060";

const isOffered = ({ offer }: CliCall, name: string): boolean =>
  offer?.skills.some((skill) => skill.name === name) ?? false;

/** An offered skill cannot be turned off, so its mention is broken by an invisible character. */
function withoutMentions(call: CliCall, prompt: string): string {
  return prompt.replace(
    MENTIONED_NAME,
    (name) => isOffered(call, name) ? WORD_JOINER + name : name,
  );
}

/** Lists the offered skills, and turns off any that is personal or that a prompt mentions. */
function skillArgs(call: CliCall): string[] {
  const text = [call.prompt, ...call.followUps].join("\n");
  const found = (pattern: RegExp): string[] => [...new Set(text.match(pattern))];
  const off = [
    ...found(MENTIONED_NAME).filter((name) => !isOffered(call, name)).map((name) => ({ name })),
    ...[...found(MENTIONED_PATH), ...call.offer && call.isolate ? personalSkills() : []]
      .map((path) => ({ path })),
  ];
  return overrides({
    ...call.isolate && { "skills.include_instructions": call.offer !== undefined },
    // By default codex shows the model only the names of skills.
    ...call.offer && { "features.omit_skill_descriptions": false },
    ...off.length > 0 && { "skills.config": off.map((skill) => ({ ...skill, enabled: false })) },
  });
}

/**
 * The user's own skills, to be turned off one by one. Changing HOME would hide them all, but it
 * would also hide the credentials of a cloud provider.
 */
function personalSkills(): string[] {
  const homes = [join(userHome(), ".agents"), usersCodexHome()];
  const dirs = new Set<string>();
  const add = (path: string): void => {
    // codex follows links, and they may form a loop.
    if (statOf(path)?.isDirectory) dirs.add(Deno.realPathSync(path));
  };
  for (const home of homes) add(join(home, "skills"));
  // The loop also visits the entries that are added while it runs.
  for (const dir of dirs) pathsIn(dir).forEach(add);
  return [...dirs].map((dir) => join(dir, SKILL_FILE)).filter(isFile);
}

const TOOL_FEATURES = [
  "shell_tool",
  "view_image",
  "image_generation",
  "multi_agent",
  "goals",
  "sleep_tool",
  "tool_suggest",
  "model_catalog_lookup",
];
const Catalog = v.object({ models: v.pipe(v.array(v.looseObject({})), v.nonEmpty()) });
const LISTING_TIMEOUT_MS = 15_000;

/** Takes away codex's tools and its long instructions. */
async function judgeArgs(call: CliCall, env: Launch["env"]): Promise<string[]> {
  return [
    ...TOOL_FEATURES.flatMap((feature) => ["--disable", feature]),
    ...overrides({
      instructions: JUDGE_SYSTEM_PROMPT,
      include_environment_context: false,
      include_permissions_instructions: false,
      web_search: "disabled",
      "agents.enabled": false,
      "tools.experimental_request_user_input.enabled": false,
      ...await catalogWithoutTools(call, env),
    }),
  ];
}

/** Some tools come with the model's entry in codex's catalog, and no setting removes them. */
async function catalogWithoutTools(
  { program, workspace, scratch }: CliCall,
  env: Launch["env"],
): Promise<{ model_catalog_json?: string }> {
  const listed = await runProcess({ file: program, args: ["debug", "models"] }, {
    stdin: "",
    cwd: workspace,
    env,
    signal: AbortSignal.timeout(LISTING_TIMEOUT_MS),
  }).catch(() => undefined);
  const catalog = parseAs(Catalog, tryJson(listed?.stdout ?? ""));
  // Go on without a catalog. If codex is broken, the judge's call reports that. If the call works,
  // it keeps some tools, but in a read-only sandbox.
  if (!catalog) return {};
  const models = catalog.models.map((model) => ({
    ...model,
    tool_mode: "direct",
    apply_patch_tool_type: null,
    experimental_supported_tools: [],
    supports_search_tool: false,
  }));
  const path = join(scratch, "models.json");
  Deno.writeTextFileSync(path, JSON.stringify({ models }));
  return { model_catalog_json: path };
}
