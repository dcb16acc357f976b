import * as v from "valibot";
import type { Secrets } from "../support/secrets.ts";
import { excerpt } from "../support/text.ts";

export const MOST_NOTE_CHARS = 200;

/** A label for a run, as the user gives it. */
export const Note: v.GenericSchema<string> = v.pipe(
  v.string(),
  v.check(
    (text) => text.trim() !== "" && text.length <= MOST_NOTE_CHARS,
    `expected 1 to ${MOST_NOTE_CHARS} characters. Write a short label.`,
  ),
);

/** A note as the history keeps it: one line, with no secret and no control character. */
export function storedNote(text: string, secrets: Secrets): string {
  const plain = secrets.redact(text).replace(/[\p{Control}\p{Bidi_Control}]/gu, " ");
  return excerpt(plain, MOST_NOTE_CHARS).toWellFormed();
}
