/** The process's exit codes. Nothing but a regression exits 1. */
export const EXIT = { pass: 0, regression: 1, badInput: 2, noVerdict: 3 } as const;

/** The code that matters most among several: 2, then 1, then 3. */
export function mostSerious(codes: number[]): number {
  return [EXIT.badInput, EXIT.regression, EXIT.noVerdict].find((code) => codes.includes(code)) ??
    EXIT.pass;
}

/** A bad suite, config, skill or flag. Its message ends with the next step. */
export class InputError extends Error {
  override name = "InputError";
}

/** The user, or the system, asked the process to end. */
export class Interrupted extends Error {
  override name = "Interrupted";

  constructor(readonly exitCode: number, next: string) {
    super(`Interrupted. ${next}`);
  }
}

/** The message of anything thrown, without the system call that Deno appends. */
export function reasonOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/ \(os error \d+\).*/s, "");
}

/** Runs `read`. If it throws an `InputError`, puts `place` in front of the message. */
export function at<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`${place}: ${error.message}`);
  }
}

/** Returns the result of `read`, or nothing if it throws an `InputError`. */
export async function unlessBadInput<T>(read: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
