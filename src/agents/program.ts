import { reasonOf } from "../support/errors.ts";
import { type Exited, type ProcessOptions, runProcess } from "../support/process.ts";
import type { Program } from "../support/shell.ts";
import { excerpt } from "../support/text.ts";
import { CallError } from "./errors.ts";
import type { Meter } from "./model.ts";
import { Settled } from "./offer.ts";

const STDERR_SHOWN = 300;

/** Runs a program as one metered call. Its stderr comes back redacted. */
export function callProgram(
  program: Program,
  options: Omit<ProcessOptions, "signal"> & { signal?: AbortSignal },
  meter: Meter,
): Promise<Exited> {
  return meter.call(async (metered) => {
    const signal = options.signal ? AbortSignal.any([metered, options.signal]) : metered;
    try {
      const exited = await runProcess(program, { ...options, signal });
      return { ...exited, stderr: meter.secrets.redact(exited.stderr) };
    } catch (error) {
      if (error instanceof CallError || error instanceof Settled) throw error;
      throw new CallError(`${program.file}: ${reasonOf(error)}`);
    }
  });
}

/** Why a program failed, by the end of its stderr, where the cause usually is. */
export function exitError(name: string, { code, stderr }: Exited): CallError {
  const said = excerpt(stderr.trim().slice(-STDERR_SHOWN), STDERR_SHOWN);
  return new CallError(`${name} exited with code ${code}${said && `: ${said}`}`);
}
