import { reasonOf } from "../support/errors.ts";
import { hashOf } from "../support/hash.ts";
import {
  type Exited,
  inShell,
  type ProcessOptions,
  type Program,
  runProcess,
} from "../support/process.ts";
import { redact } from "../support/secrets.ts";
import { excerpt } from "../support/text.ts";
import { type Agent, CallError, type Meter } from "./agent.ts";
import { variablesFor } from "./workspace.ts";

const STDERR_SHOWN = 300;

/** Runs a program as one metered call. */
export function callProgram(
  program: Program,
  options: Omit<ProcessOptions, "signal">,
  meter: Meter,
): Promise<Exited> {
  return meter.call(async (signal) => {
    try {
      return await runProcess(program, { ...options, signal });
    } catch (error) {
      throw new CallError(`${program.file}: ${reasonOf(error)}`);
    }
  });
}

/** Why a program failed, by the end of its stderr, where the cause usually is. */
export function exitError(name: string, { code, stderr }: Exited): CallError {
  const said = excerpt(redact(stderr).trim().slice(-STDERR_SHOWN), STDERR_SHOWN);
  return new CallError(`${name} exited with code ${code}${said && `: ${said}`}`);
}

/** A shell command as an agent: the input is on stdin and the answer on stdout. */
export async function commandAgent(command: string, readsSkill: boolean): Promise<Agent> {
  // The text may hold a key, so only its hash is ever stored or shown.
  const label = `command:${(await hashOf(command)).slice(0, 8)}`;
  return {
    label,
    description: `${label} on this machine`,
    provider: "command",
    skillHome: ".agents/skills",
    honoursSkill: readsSkill || command.includes("SKILLTRACK_SKILL"),
    async ask({ input, taskId, workspace }, meter) {
      const exited = await callProgram(inShell(command), {
        stdin: input,
        env: variablesFor(workspace!, taskId),
      }, meter);
      if (exited.code !== 0) throw exitError("the command", exited);
      return { text: exited.stdout, tokens: 0 };
    },
  };
}
