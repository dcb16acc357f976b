import type { ToolCall } from "../../../evals/transcript.ts";
import { basename, join } from "../../../support/paths.ts";
import { quoted } from "../../../support/text.ts";
import { type CliCall, givesFlag } from "../cli.ts";
import { overrides } from "./codexHome.ts";

export const PERMISSION_FLAGS = [
  "--sandbox",
  "-s",
  "--approve-for-me",
  "--full-auto",
  "--yolo",
  "--dangerously-bypass-approvals-and-sandbox",
];
/** The same choice, made with `-c`. */
const PERMISSION_SETTING =
  /^(-c=?|--config=)?\s*(sandbox_mode|sandbox_workspace_write|default_permissions)\b/;

const SANDBOX_DOWN =
  /(^|"output":"|: )(bwrap: |sandbox-exec: sandbox_apply|windows sandbox( failed)?: ).*/m;
const NO_ACCESS = /permission denied|operation not permitted|access is denied/i;
const READ_ONLY = /read-only file system|operation not permitted/i;
const REJECTED = /^(patch rejected|approval policy is |exec_command failed: .*Rejected\()/m;

function usersOwn(call: CliCall): boolean {
  return givesFlag(call, PERMISSION_FLAGS) ||
    call.extraArgs.some((arg) => /^-s./.test(arg) || PERMISSION_SETTING.test(arg));
}

/**
 * codex reads files with its shell, so the shell stays, in a sandbox from which the skill's
 * scripts are hidden. Its rules would match only some of the ways to spell a command.
 */
export function hiddenScripts(call: CliCall): string[] {
  return call.allowShell || usersOwn(call) ? [] : call.scripts;
}

export function permissionArgs(call: CliCall): string[] {
  if (usersOwn(call)) {
    const adjustsMode = call.extraArgs.some((arg) => arg.includes("sandbox_workspace_write"));
    return overrides({
      ...adjustsMode && { sandbox_mode: "workspace-write" },
      // Whoever chose the sandbox, the other trials are in /tmp.
      "sandbox_workspace_write.exclude_slash_tmp": true,
    });
  }
  // Nobody is there to approve.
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
        // This is the trial's own.
        ":tmpdir": "write",
        ...Object.fromEntries(hidden),
      },
    }),
  ];
}

export interface Outcome {
  status: ToolCall["status"];
  /** Why a failed trial says nothing about the skill. */
  hindrance?: string;
}

/** codex marks no call as denied, so this goes by what the call printed. */
export function outcomeOf(
  { command, output, failed }: { command: string; output: string; failed: boolean },
  hidden: string[],
): Outcome {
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
    // A module is named without its extension, and an error may be sent to /dev/null.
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
