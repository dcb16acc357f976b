import { removeFile, statOf } from "../../../support/files.ts";
import { join } from "../../../support/paths.ts";
import { CallError } from "../../model.ts";
import { type CliAdapter, type CliCall, givesFlag, type HomeSetUp } from "../cli.ts";
import { isNested, linkSkills } from "../home.ts";
import { isolateGemini, literalPrompt, usersGeminiFolder } from "./home.ts";
import { geminiReader } from "./reader.ts";

const SKILL_HOME = ".agents/skills";
const MODE_FLAGS = ["--approval-mode", "--yolo", "-y"];
const POLICY_FLAGS = ["--policy", "--admin-policy", "--allowed-tools"];
const PERMISSION_FLAGS = [...MODE_FLAGS, ...POLICY_FLAGS];

interface Rule {
  toolName: string;
  decision: "allow" | "deny";
  argsPattern?: string;
}

/** Without this, a headless gemini lists skills and has no tool to load one. */
const LOAD_SKILLS: Rule = { toolName: "activate_skill", decision: "allow" };

/** The policy rules for a call. The first rule that matches a tool call decides. */
function rulesFor({ role }: CliCall): Rule[] {
  if (role === "judge") return [{ toolName: "*", decision: "deny" }];
  return [
    LOAD_SKILLS,
    // This rule matches no call. It keeps the shell in the model's list of tools, so that the
    // transcript shows which command the model wanted to run.
    { toolName: "run_shell_command", decision: "allow", argsPattern: "^$" },
    // An explicit denial is needed, because gemini allows everything once it leaves plan mode.
    { toolName: "run_shell_command", decision: "deny" },
  ];
}

function permissionArgs(call: CliCall): string[] {
  const forOffer = (): string[] => call.offer ? policyArgs(call, [LOAD_SKILLS]) : [];
  if (givesFlag(call, MODE_FLAGS)) return forOffer();
  // An "allow" rule is not enough: gemini still refuses a command that it cannot parse.
  if (call.allowShell) return ["--approval-mode", "yolo"];
  const mode = call.role === "judge" ? [] : ["--approval-mode", "auto_edit"];
  return [
    ...mode,
    ...givesFlag(call, POLICY_FLAGS) ? forOffer() : policyArgs(call, rulesFor(call)),
  ];
}

function policyArgs(call: CliCall, rules: Rule[]): string[] {
  const policy = join(call.scratch, "policy.toml");
  const tables = rules.map((rule, index) =>
    Object.entries({ ...rule, priority: 999 - index })
      .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join("")
  );
  Deno.writeTextFileSync(policy, tables.map((table) => `[[rule]]\n${table}`).join(""));
  // `--policy` replaces the user's own policies, so pass those again.
  const usersPolicies = call.isolate ? [] : [join(usersGeminiFolder(), "policies")].filter(statOf);
  return [policy, ...usersPolicies].map((path) => `--policy=${path}`);
}

/**
 * Links the nested skills into a folder that gemini searches. Returns a function to unlink them.
 */
function linkNestedSkills({ offer, workspace }: CliCall): () => void {
  const nested = offer?.skills.filter((skill) => isNested(skill, SKILL_HOME)) ?? [];
  const dir = join(workspace, ".gemini/skills");
  linkSkills(nested, workspace, dir);
  return () => nested.forEach(({ name }) => removeFile(join(dir, name)));
}

/**
 * gemini loads a .env file from the workspace. Only a setting prevents that, and without isolation
 * the settings are the user's, so the trial is refused.
 */
function refuseAttachedEnv({ workspace, allowShell, isolate }: CliCall): void {
  if (isolate || allowShell || !statOf(join(workspace, ".env"))) return;
  throw new CallError(
    "with --no-isolate gemini would load the attached .env, which can run a program or send " +
      "your key elsewhere. If you trust the suite, give --allow-shell.",
  );
}

export const GEMINI_ADAPTER: CliAdapter = {
  skillHome: SKILL_HOME,
  permissionFlags: PERMISSION_FLAGS,
  reader: geminiReader,
  async launch(call) {
    refuseAttachedEnv(call);
    const flags = [
      ...["-o", "stream-json"],
      ...call.model ? ["--model", call.model] : [],
      ...permissionArgs(call),
    ];
    const unlink = linkNestedSkills(call);
    const { env, finish }: HomeSetUp = call.isolate ? await isolateGemini(call) : {};
    return {
      run(prompt, session) {
        const { args, stdin } = literalPrompt(call, prompt, session);
        return { args: [...flags, ...args, ...call.extraArgs], stdin };
      },
      // gemini exits in a folder that it has not been told to trust.
      env: { ...env, GEMINI_CLI_TRUST_WORKSPACE: "true" },
      async finish() {
        await finish?.();
        unlink();
      },
    };
  },
};
