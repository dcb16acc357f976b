import { at, InputError } from "../support/errors.ts";
import { listed } from "../support/text.ts";

/** Reads every case. If some are bad, the error explains the first and names the others. */
export function readEach<T>(cases: [place: string, read: () => T][]): T[] {
  const read: T[] = [];
  const refusals: string[] = [];
  for (const [place, readOne] of cases) {
    try {
      read.push(at(place, readOne));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      refusals.push(refusals.length === 0 ? error.message : place);
    }
  }
  const [first, ...others] = refusals;
  if (!first) return read;
  throw new InputError(first + (others.length > 0 ? ` Also refused: ${listed(others)}.` : ""));
}
