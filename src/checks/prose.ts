import { CallError } from "../agents/model.ts";
import { textOf } from "../support/files.ts";
import { fileIn } from "./file.ts";
import { type CheckKind, requiredKey } from "./kind.ts";

/** The score at which a sentence passes, unless its author sets another. */
const PROSE_THRESHOLD = 0.5;
/** The same for the strict format's `semantic` type. */
const SEMANTIC_THRESHOLD = 0.8;

export interface ProseSpec {
  text: string;
  threshold: number;
  /** Set if the sentence is about this file, as the agent left it. */
  file?: string;
}

/** A sentence that the judge scores. */
export const proseCheck: CheckKind<ProseSpec> = {
  parse: {
    semantic: {
      read: (assertion) => ({
        text: `The answer conveys this meaning: ${requiredKey(assertion, "target")}`,
        threshold: assertion.threshold ?? SEMANTIC_THRESHOLD,
      }),
    },
  },
  label: ({ text }) => text,
  frozen: ({ text, threshold, file }) => ({ text, threshold, file }),
  needs: ({ file }) => ({
    judge: true,
    files: file === undefined ? undefined : { paths: [file], content: "start" },
  }),
  run({ text: criterion, threshold, file }, { workspace, transcript }) {
    if (file === undefined) return { criterion, threshold };
    const bytes = fileIn(workspace!, file);
    if (!bytes) return { holds: undefined, reason: `${file} is not in the workspace` };
    if (textOf(bytes) === undefined) {
      throw new CallError(`the judge cannot read ${file}: it is not text.`);
    }
    // The judge already sees the files that the agent wrote.
    const isShown = transcript.files.some(({ path, text }) => path === file && text !== undefined);
    return { criterion, threshold, file: isShown ? undefined : { path: file, bytes } };
  },
};

export function prose(text: string, threshold = PROSE_THRESHOLD): { kind: "prose" } & ProseSpec {
  return { kind: "prose", text, threshold };
}
