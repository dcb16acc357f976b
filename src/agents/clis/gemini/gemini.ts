import { removeFile, statOf } from "../../../support/files.ts";
import { join } from "../../../support/paths.ts";
import { CallError } from "../../errors.ts";
import { type Cli, type CliCall, givesFlag, type SetUp } from "../cli.ts";
import { isBuried, linkSkills } from "../skillLinks.ts";
import { isolateGemini, usersGeminiFolder } from "./geminiHome.ts";
import { geminiReader } from "./geminiReader.ts";
import { asText } from "./geminiSession.ts";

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

/** The first that matches decides. */
function rulesFor({ role }: CliCall): Rule[] {
  if (role === "judge") return [{ toolName: "*", decision: "deny" }];
  return [
    LOAD_SKILLS,
    // This matches no call. It keeps the shell on offer, so that we see what the model would run.
    { toolName: "run_shell_command", decision: "allow", argsPattern: "^$" },
    // Denied outright, since leaving plan mode turns on a mode that allows everything.
    { toolName: "run_shell_command", decision: "deny" },
  ];
}

function permissionArgs(call: CliCall): string[] {
  const forOffer = (): string[] => call.offer ? policyArgs(call, [LOAD_SKILLS]) : [];
  if (givesFlag(call, MODE_FLAGS)) return forOffer();
  // A rule that allows the shell still refuses any command that gemini cannot take apart.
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
  // The flag takes the place of the user's own policies.
  const usersOwn = call.isolate ? [] : [join(usersGeminiFolder(), "policies")].filter(statOf);
  return [policy, ...usersOwn].map((path) => `--policy=${path}`);
}

/** Links buried skills where gemini also looks, until the result is called. */
function unbury({ offer, workspace }: CliCall): () => void {
  const buried = offer?.skills.filter((skill) => isBuried(skill, SKILL_HOME)) ?? [];
  const dir = join(workspace, ".gemini/skills");
  linkSkills(buried, workspace, dir);
  return () => buried.forEach(({ name }) => removeFile(join(dir, name)));
}

/** Only a setting turns this off, and without isolation the settings are the user's. */
function refuseAttachedEnv({ workspace, allowShell, isolate }: CliCall): void {
  if (isolate || allowShell || !statOf(join(workspace, ".env"))) return;
  throw new CallError(
    "with --no-isolate gemini would load the attached .env, which can run a program or send " +
      "your key elsewhere. If you trust the suite, give --allow-shell.",
  );
}

export const GEMINI: Cli = {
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
    const unlink = unbury(call);
    const { env, finish }: SetUp = call.isolate ? await isolateGemini(call) : {};
    return {
      run(prompt, session) {
        const { args, stdin } = asText(call, prompt, session);
        return { args: [...flags, ...args, ...call.extraArgs], stdin };
      },
      // It aborts in a folder that it has not been told to trust.
      env: { ...env, GEMINI_CLI_TRUST_WORKSPACE: "true" },
      async finish() {
        await finish?.();
        unlink();
      },
    };
  },
};
