import * as v from "valibot";
import { join } from "../../../support/paths.ts";
import { runProcess } from "../../../support/process.ts";
import { tryJson } from "../../../support/values.ts";
import { as, type CliCall, JUDGE_SYSTEM_PROMPT, type Launch } from "../cli.ts";
import { overrides } from "./codexHome.ts";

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
export async function judgeArgs(call: CliCall, env: Launch["env"]): Promise<string[]> {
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
  const catalog = as(Catalog, tryJson(listed?.stdout ?? ""));
  // The call itself will say what is wrong. Should it work, the sandbox is still read-only.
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
