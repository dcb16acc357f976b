import type { ToolCall } from "../../../evals/trial.ts";
import { basename, join } from "../../../support/paths.ts";
import { quoted } from "../../../support/text.ts";
import { type CliCall, givesFlag } from "../cli.ts";
import { overrides } from "./home.ts";

export const PERMISSION_FLAGS = [
  "--sandbox",
  "-s",
  "--approve-for-me",
  "--full-auto",
  "--yolo",
  "--dangerously-bypass-approvals-and-sandbox",
];
/** Matches a `-c` argument that sets permissions. */
const PERMISSION_SETTING =
  /^(-c=?|--config=)?\s*(sandbox_mode|sandbox_workspace_write|default_permissions)\b/;

const SANDBOX_DOWN =
  /(^|"output":"|: )(bwrap: |sandbox-exec: sandbox_apply|windows sandbox( failed)?: ).*/m;
const NO_ACCESS = /permission denied|operation not permitted|access is denied/i;
const READ_ONLY = /read-only file system|operation not permitted/i;
const REJECTED = /^(patch rejected|approval policy is |exec_command failed: .*Rejected\()/m;

function userSetsPermissions(call: CliCall): boolean {
  return givesFlag(call, PERMISSION_FLAGS) ||
    call.extraArgs.some((arg) => /^-s./.test(arg) || PERMISSION_SETTING.test(arg));
}

/**
 * The scripts that codex's sandbox must hide. codex reads files with its shell, so the shell cannot
 * be denied. Its rules for commands are not used, since they miss some ways to write one.
 */
export function hiddenScripts(call: CliCall): string[] {
  return call.allowShell || userSetsPermissions(call) ? [] : call.scripts;
}

export function permissionArgs(call: CliCall): string[] {
  if (userSetsPermissions(call)) {
    const adjustsMode = call.extraArgs.some((arg) => arg.includes("sandbox_workspace_write"));
    return overrides({
      ...adjustsMode && { sandbox_mode: "workspace-write" },
      // The other trials are in /tmp, so keep it read-only even in the user's own sandbox.
      "sandbox_workspace_write.exclude_slash_tmp": true,
    });
  }
  // Nobody is there to approve a command, so codex must never ask.
  const never = overrides({ approval_policy: "never" });
  if (call.role === "judge") return [...never, "--sandbox", "read-only"];
  if (call.allowShell) return [...never, "--sandbox", "danger-full-access"];
  const hidden = hiddenScripts(call).map((path) => [join(call.workspace, path), "deny"]);
  return [
    ...never,
    ...overrides({
      default_permissions: "skilltrack",
      "permissions.skilltrack.filesystem": {
        ":root": "read",
        ":workspace_roots": "write",
        // Each trial has its own temporary folder, so writing there is safe.
        ":tmpdir": "write",
        ...Object.fromEntries(hidden),
      },
    }),
  ];
}

export interface CallOutcome {
  status: ToolCall["status"];
  /** Why a failed trial says nothing about the skill. */
  hindrance?: string;
}

/** codex never marks a call as denied, so this decides from what the call printed. */
export function callOutcomeOf(
  { command, output, failed }: { command: string; output: string; failed: boolean },
  hidden: string[],
): CallOutcome {
  const complaint = failed && SANDBOX_DOWN.exec(output);
  if (complaint) {
    return {
      status: "error",
      hindrance: `codex's sandbox did not start for ${quoted(command)} (${complaint[0].trim()}). ` +
        "Let it start, or give --allow-shell to run without it.",
    };
  }
  const refusals = output.split("\n").filter((line) => NO_ACCESS.test(line));
  const script = hidden.find((path) => {
    const name = basename(path);
    // A command may name a module without its extension. It may also hide its error message, so a
    // failed command that names the script counts too.
    return refusals.some((line) => line.includes(name))
      ? command.includes(name.replace(/\.\w+$/, ""))
      : failed && command.includes(name);
  });
  if (script) {
    return {
      status: "denied",
      hindrance: `the agent was denied the skill's script: ${quoted(command)}. ` +
        "If you trust the skill, give --allow-shell.",
    };
  }
  if (failed && [REJECTED, READ_ONLY].some((sign) => sign.test(output))) {
    return { status: "denied" };
  }
  return { status: failed ? "error" : "ok" };
}
