import { dirname, IS_WINDOWS, join } from "../../../support/paths.ts";
import { type Cli, type CliCall, givesFlag, JUDGE_SYSTEM_PROMPT, type Launch } from "../cli.ts";
import type { Settings } from "../settings.ts";
import { inlineConfig, isolatedSetUp, mergeSettings, personalSetUp } from "./opencodeHome.ts";
import { DENIED, opencodeReader } from "./opencodeReader.ts";

const SKILL_HOME = ".agents/skills";
const PERMISSION_FLAGS = ["--auto", "--yolo", "--dangerously-skip-permissions"];

const JUDGE: Settings = {
  default_agent: "judge",
  agent: { judge: { mode: "primary", prompt: JUDGE_SYSTEM_PROMPT, permission: { "*": "deny" } } },
};

/**
 * Denies the shell but leaves it on offer, so that the transcript shows which command was wanted.
 * opencode withdraws a tool whose last rule denies everything, hence the second rule. Its rules
 * miss a bare redirection, and yield to an agent's own, so the shell itself refuses too.
 */
function withoutShell(scratch: string): Settings {
  if (IS_WINDOWS) return { permission: { bash: "deny", external_directory: "deny" } };
  const shell = join(scratch, "bash");
  const refusal = `#!/bin/sh\necho "${DENIED} from running commands."\nexit 126\n`;
  Deno.writeTextFileSync(shell, refusal, { mode: 0o755 });
  return { shell, permission: { bash: { "*": "deny", "**": "deny" }, external_directory: "deny" } };
}

function permissions(call: CliCall): Settings {
  if (call.role === "judge") return JUDGE;
  if (givesFlag(call, PERMISSION_FLAGS)) return {};
  return call.allowShell
    ? { permission: { bash: "allow", external_directory: "allow" } }
    : withoutShell(call.scratch);
}

function launch(call: CliCall): Launch {
  const config = mergeSettings(
    call.isolate ? { skills: { paths: [join(call.workspace, SKILL_HOME)] } } : inlineConfig(),
    // Otherwise a question that nobody can answer ends the run.
    { experimental: { continue_loop_on_deny: true }, snapshot: false },
    permissions(call),
  );
  // It takes all of the nearest repository for its own, and looks no further than this.
  Deno.writeTextFileSync(join(dirname(call.workspace), ".git"), "");
  const { env, finish } = call.isolate ? isolatedSetUp(call.scratch) : personalSetUp(call.scratch);
  return {
    finish,
    run: (prompt, session) => ({
      args: [
        // Without a title, it asks the model for one and does not count that call.
        ...["run", "--format", "json", "--title", "trial"],
        ...givesFlag(call, ["--log-level"]) ? [] : ["--log-level", "ERROR"],
        "--print-logs",
        ...call.model ? ["--model", call.model] : [],
        ...session ? ["--session", session] : [],
        ...call.extraArgs,
      ],
      stdin: prompt,
    }),
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      OPENCODE_PERMISSION: undefined,
      // A task's attachments may hold a config or a plugin, and either can run commands.
      ...call.isolate || !call.allowShell ? { OPENCODE_DISABLE_PROJECT_CONFIG: "1" } : {},
      ...env,
    },
  };
}

export const OPENCODE: Cli = {
  skillHome: SKILL_HOME,
  permissionFlags: PERMISSION_FLAGS,
  launch,
  reader: opencodeReader,
};
