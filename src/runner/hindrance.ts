import type { Abilities } from "../agents/agent.ts";
import type { Recorder } from "../agents/recorder.ts";
import { kindOfTool } from "../agents/toolKinds.ts";
import { installedPath, type Workspace } from "../agents/workspace.ts";
import { callsNamedBy, type Check } from "../evals/task.ts";
import { describeCall, toolCallsIn, type Transcript } from "../evals/transcript.ts";
import { isTool } from "../grading/toolChecks.ts";
import { scriptsOf, type Skill } from "../skills/skill.ts";
import { dirname, pathFrom } from "../support/paths.ts";
import { quoted } from "../support/text.ts";
import { pathsRunBy } from "./commandLine.ts";

/**
 * Why a failed trial says nothing about the skill: the agent was kept from
 * doing what the skill asks. Any other denial is the agent's own doing.
 */
export function hindranceIn(
  { hindrance, transcript }: Pick<Recorder, "hindrance" | "transcript">,
  skill: Skill | undefined,
  workspace: Workspace | undefined,
): string | undefined {
  if (hindrance !== undefined) return hindrance;
  if (!skill || !workspace?.skillFolder) return undefined;
  const { dir, files, skillFolder } = workspace;
  const scripts = scriptsOf(skill).map((path) => installedPath(skillFolder, path));
  const known = new Set([...files, ...transcript.files].map(({ path }) => path));
  const root = `${dir.replaceAll("\\", "/")}/`;

  function isScript(written: string): boolean {
    const path = written.startsWith(root) ? written.slice(root.length) : written;
    if (known.has(path)) return scripts.includes(path);
    // An earlier call may have changed folder, and a variable may stand for any.
    const end = path.replace(/^(.*[$}>~][^/]*\/|(\.\.\/)+|\/)/, "");
    return scripts.some((script) =>
      `/${script}`.endsWith(`/${end}`) ||
      end.endsWith(`/${pathFrom(dirname(skillFolder), script).replace(/^(\.\.\/)+/, "")}`)
    );
  }

  const denied = toolCallsIn(transcript).filter(({ kind, status }) =>
    kind === "shell" && status === "denied"
  ).map(({ target, input }) => target ?? input).find((line) => pathsRunBy(line).some(isScript));
  return denied &&
    `the agent was denied the skill's script: ${quoted(denied)}. ` +
      "If you trust the skill, give --allow-shell.";
}

/** Why a failed trial says nothing about the skill: a check requires a tool that was withheld. */
export function withheldTool(
  checks: Check[],
  transcript: Transcript,
  { shell }: Pick<Abilities, "shell">,
): string | undefined {
  const calls = toolCallsIn(transcript);
  const required = checks
    .filter(({ test, negated }) =>
      test.kind === "tool" ? (negated ? test.max === 0 : test.min > 0) : !negated
    )
    .flatMap(({ test }) =>
      test.kind === "skill" ? ["skill"] : callsNamedBy(test).map(({ tool }) => tool)
    );
  for (const tool of required) {
    const isShell = kindOfTool(tool) === "shell";
    const advice = isShell
      ? "If you trust the skill, give --allow-shell."
      : "Use an agent that may call it, or drop the check.";
    const tried = calls.filter((call) => isTool(tool, call));
    const denied = tried.find(({ status }) => status === "denied");
    if (denied) {
      return "the agent was denied a tool that a check requires: " +
        `${quoted(describeCall(denied))}. ${advice}`;
    }
    // An agent that is not shown the shell never asks for it.
    if (isShell && !shell && !tried.some(({ status }) => status === "ok")) {
      return `a check requires the shell, which the agent may not use. ${advice}`;
    }
  }
}
