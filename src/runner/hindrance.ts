import type { Recorder } from "../agents/recorder.ts";
import { toolCallsIn } from "../evals/transcript.ts";
import { scriptsOf, type Skill } from "../skills/skill.ts";
import { basename } from "../support/paths.ts";
import { quoted } from "../support/text.ts";

/**
 * Why a failed trial says nothing about the skill: the agent was kept from
 * doing what the skill asks. Any other denial is the agent's own doing.
 */
export function hindranceIn(recorder: Recorder, skill: Skill | undefined): string | undefined {
  if (recorder.hindrance !== undefined) return recorder.hindrance;
  const scripts = skill ? scriptsOf(skill) : [];
  const denied = toolCallsIn(recorder.transcript).find(({ kind, status, target = "" }) =>
    kind === "shell" && status === "denied" && scripts.some((path) => mentions(target, path))
  );
  return denied &&
    `the agent was denied the skill's script: ${quoted(denied.target!)}. ` +
      "If you trust the skill, give --allow-shell.";
}

/** By its file's name, from whichever folder, or as `python -m scripts.total` does. */
function mentions(command: string, script: string): boolean {
  const module = script.replace(/\.py$/, "").replaceAll("/", ".");
  const words = command.split(/[\s/\\"'`;&|()<>=]+/);
  return command.includes(script) || words.includes(basename(script)) || words.includes(module);
}
