import { statOf } from "../../support/files.ts";
import { join } from "../../support/paths.ts";
import { CallError } from "../errors.ts";
import { type Cli, type CliCall, givesFlag, type Launch } from "./cli.ts";
import { isolateGemini, usersGeminiFolder } from "./geminiHome.ts";
import { geminiReader } from "./geminiReader.ts";

const MODE_FLAGS = ["--approval-mode", "--yolo", "-y"];
const POLICY_FLAGS = ["--policy", "--admin-policy", "--allowed-tools"];
const PERMISSION_FLAGS = [...MODE_FLAGS, ...POLICY_FLAGS];

interface Rule {
  toolName: string;
  decision: "allow" | "deny";
  argsPattern?: string;
}

/** The first that matches decides. */
function rulesFor({ role }: CliCall): Rule[] {
  if (role === "judge") return [{ toolName: "*", decision: "deny" }];
  return [
    { toolName: "activate_skill", decision: "allow" },
    // This matches no call. It keeps the shell on offer, so that we see what the model would run.
    { toolName: "run_shell_command", decision: "allow", argsPattern: "^$" },
    // Denied outright, since leaving plan mode turns on a mode that allows everything.
    { toolName: "run_shell_command", decision: "deny" },
  ];
}

function permissionArgs(call: CliCall): string[] {
  if (givesFlag(call, MODE_FLAGS)) return [];
  // A rule that allows the shell still refuses any command that gemini cannot take apart.
  if (call.allowShell) return ["--approval-mode", "yolo"];
  const mode = call.role === "judge" ? [] : ["--approval-mode", "auto_edit"];
  if (givesFlag(call, POLICY_FLAGS)) return mode;
  const policy = join(call.scratch, "policy.toml");
  const tables = rulesFor(call).map((rule, index) =>
    Object.entries({ ...rule, priority: 999 - index })
      .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join("")
  );
  Deno.writeTextFileSync(policy, tables.map((table) => `[[rule]]\n${table}`).join(""));
  // The flag takes the place of the user's own policies.
  const usersOwn = call.isolate ? [] : [join(usersGeminiFolder(), "policies")].filter(statOf);
  return [...mode, ...[policy, ...usersOwn].map((path) => `--policy=${path}`)];
}

/**
 * gemini runs a prompt that starts with `/` and reads the files named after an `@`, and has no
 * way to quote either. It leaves the earlier turns of a session as they are.
 */
function asText({ prompt, scratch }: CliCall): Pick<Launch, "args" | "stdin"> {
  if (!/^\s*\/|@/.test(prompt)) return { args: [], stdin: prompt };
  const [path, timestamp] = [join(scratch, "request.json"), new Date().toISOString()];
  // It drops an earlier turn that starts like a command.
  const content = [{ text: `Request:\n\n${prompt}` }];
  const messages = [{ id: "request", timestamp, type: "user", content }];
  Deno.writeTextFileSync(path, JSON.stringify({ sessionId: "-", projectHash: "-", messages }));
  return { args: ["--session-file", path], stdin: "Respond to the request above." };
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
  skillHome: ".agents/skills",
  permissionFlags: PERMISSION_FLAGS,
  reader: geminiReader,
  async launch(call) {
    refuseAttachedEnv(call);
    const { args, stdin } = asText(call);
    const permissions = permissionArgs(call);
    const { env, finish } = call.isolate ? await isolateGemini(call) : {} as Partial<Launch>;
    return {
      args: [
        ...["-o", "stream-json"],
        ...call.model ? ["--model", call.model] : [],
        ...permissions,
        ...args,
        ...call.extraArgs,
      ],
      stdin,
      // It aborts in a folder that it has not been told to trust.
      env: { ...env, GEMINI_CLI_TRUST_WORKSPACE: "true" },
      finish,
    };
  },
};
