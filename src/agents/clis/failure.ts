import { excerpt } from "../../support/text.ts";
import { CallError, FatalCallError } from "../errors.ts";

const BAD_FLAG =
  /unknown (option|arguments?)|unexpected argument|invalid values?:|invalid value '|argument .* is invalid|cannot be used (with|multiple)/i;

/**
 * Errors that the next task would meet too, each with the next step. The CLIs give no common
 * code. A passing rate limit must match none of these, though Google's speaks of a "quota".
 */
const LASTING: [cause: RegExp, step: (cli: string) => string][] = [
  [
    BAD_FLAG,
    (cli) => `Check --agent-arg against ${cli}'s help, and that ${cli} is up to date.`,
  ],
  [
    /credit balance|(?<!not your )(usage|spend|spending) limit|hit your .{0,20}limit|insufficient.(quota|credit|balance|funds)|quota exceeded\. check your plan|exceeded your current quota(?![^]*retry in)|daily quota|\blimit: 0\b(?!\.\d)|exhausted your capacity/i,
    () => "Check the account's credit and limits, or wait for them to reset.",
  ],
  [
    /model.?not.?found|issue with the selected model|\bmodels?\b.{0,100}(does not exist|not found|not supported)/i,
    () => "Check the model's name, or choose another with --model.",
  ],
  [
    /(invalid|incorrect|missing).{0,5}api.key|api.key (is )?(not valid|missing)|not logged in|\/login|unauthori[sz]ed|authenticat|auth(error| method)|(status|code)\W{0,3}401\b|sign in again|missing environment variable|must specify .{0,40}environment variable|authorization is required/i,
    (cli) => `Check its login: run ${cli} and log in, or set a valid key.`,
  ],
];

export function isLasting(error: string): boolean {
  return LASTING.some(([cause]) => cause.test(error));
}

/** A CLI's error, already redacted. It is fatal if it, or the CLI's `log`, names a lasting cause. */
export function failureOf(cli: string, message: string, log = ""): CallError {
  // A usage error comes before the help, and so is missing from the end of a log.
  const usage = log.split("\n").find((line) => BAD_FLAG.test(line));
  const said = usage ? `${cli}: ${usage}` : message;
  const step = LASTING.find(([cause]) => cause.test(said))?.[1];
  const shown = excerpt(said, 350);
  return step
    ? new FatalCallError(`${shown.replace(/\.$/, "")}. ${step(cli)}`)
    : new CallError(shown);
}
