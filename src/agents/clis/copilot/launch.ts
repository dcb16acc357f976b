import { type CliAdapter, type CliCall, givesFlag, type Launch } from "../cli.ts";
import { isolateCopilot, sessionIdOf } from "./home.ts";
import { copilotReader } from "./reader.ts";

const PERMISSION_FLAGS = ["--allow-all", "--allow-all-tools", "--allow-tool", "--yolo"];

function permissionArgs(call: CliCall): string[] {
  // No tool is named "none", so the judge has no tools.
  if (call.role === "judge") return ["--available-tools=none"];
  if (givesFlag(call, PERMISSION_FLAGS)) return [];
  if (call.allowShell) return ["--allow-all"];
  // A denial wins over everything that a skill's `allowed-tools` grants.
  return ["--allow-tool=write", "--deny-tool=shell", "--disallow-temp-dir"];
}

function launch(call: CliCall): Launch {
  const args = [
    ...["--output-format", "json", "--no-auto-update", "--no-ask-user"],
    // The first run creates the session with this id, and each follow-up resumes it.
    `--session-id=${sessionIdOf(call)}`,
    ...call.model ? ["--model", call.model] : [],
    ...call.isolate ? ["--no-custom-instructions", "--disable-builtin-mcps"] : [],
    ...permissionArgs(call),
    ...call.extraArgs,
  ];
  return {
    run: (prompt) => ({ args, stdin: prompt }),
    env: {
      // This variable would allow every tool, and run the hooks in the workspace.
      COPILOT_ALLOW_ALL: undefined,
      ...call.isolate ? isolateCopilot(call) : {},
    },
  };
}

export const COPILOT_ADAPTER: CliAdapter = {
  skillHome: ".agents/skills",
  permissionFlags: PERMISSION_FLAGS,
  launch,
  reader: copilotReader,
};
