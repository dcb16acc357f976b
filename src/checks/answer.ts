// The checks that read only the agent's replies.

import type { Transcript } from "../evals/trial.ts";
import { keptParts, quoted } from "../support/text.ts";
import { tryJson } from "../support/values.ts";
import {
  type CheckKind,
  type CheckResult,
  requireCertain,
  requiredKey,
  type StrictAssertion,
} from "./kind.ts";
import {
  canonical,
  describeSearch,
  frozenSearch,
  invisibleCause,
  isFound,
  regexesIn,
  regexOf,
  type TextSearch,
} from "./search.ts";

export const exactCheck: CheckKind<{ text: string }> = {
  parse: {
    // This is the only type for which an empty target has a meaning.
    exact: {
      read: (assertion) => ({
        text: assertion.target === "" ? "" : requiredKey(assertion, "target").trim(),
      }),
    },
  },
  label: ({ text }, negated) => `is ${negated ? "not " : ""}exactly ${quoted(text)}`,
  frozen: ({ text }) => ({ text }),
  needs: () => ({ answer: true }),
  run: ({ text }, { answer }, negated) =>
    testAnswer(answer, negated, (given) => canonical(given).trim() === canonical(text)),
};

export const jsonCheck: CheckKind<object> = {
  parse: { json: { read: () => ({}) } },
  label: (_, negated) => `is ${negated ? "not " : ""}valid JSON`,
  frozen: () => ({}),
  needs: () => ({ answer: true }),
  run: (_, { answer }, negated) =>
    testAnswer(answer, negated, (given) => tryJson(given) !== undefined),
};

export interface AnswerSpec {
  search: TextSearch;
  /** Limits the search to one part of the answer, named as in a commit message. */
  scope?: "subject" | "body";
}

export const answerCheck: CheckKind<AnswerSpec> = {
  parse: {
    contains: { read: readLiteral },
    not_contains: { read: readLiteral, negated: true },
    regex: { read: readRegex, alsoTakes: "flags" },
    not_regex: { read: readRegex, alsoTakes: "flags", negated: true },
  },
  label: ({ search }, negated) => describeSearch(search, negated),
  frozen: ({ search, scope }) => ({ search: frozenSearch(search), scope }),
  needs: ({ search }) => ({ answer: true, earlierReplies: true, regexes: regexesIn(search) }),
  run({ search, scope }, { answer, transcript }, negated) {
    const earlier = earlierReplies(transcript).map((reply) => partOf(reply, scope));
    const isMet = (given: string): Promise<boolean> =>
      isFoundInReplies(search, earlier, partOf(given, scope));
    return testAnswer(answer, negated, isMet);
  },
};

function readLiteral(assertion: StrictAssertion): AnswerSpec {
  return { search: { patterns: [{ literal: requiredKey(assertion, "target") }] } };
}

function readRegex(assertion: StrictAssertion): AnswerSpec {
  const regex = regexOf(requiredKey(assertion, "target"), assertion.flags);
  return { search: { patterns: [{ regex }] } };
}

async function testAnswer(
  answer: string,
  negated: boolean,
  isMet: (text: string) => boolean | Promise<boolean>,
): Promise<CheckResult> {
  const holds = await isMet(answer);
  if (holds || negated) return { holds };
  return { holds, reason: await invisibleCause("the answer", answer, isMet) };
}

function partOf(answer: string, scope: AnswerSpec["scope"]): string {
  if (scope === undefined) return answer;
  const message = answer.trim();
  return scope === "subject"
    ? message.split("\n")[0].trim()
    : message.split("\n\n").slice(1).join("\n\n");
}

/** The agent's replies in a conversation, without the last one, which is the answer. */
export function earlierReplies({ steps }: Transcript): string[] {
  const messages = steps.filter((step) => step.type === "message");
  return messages.flatMap(({ isPrompt }, i) => {
    const reply = messages[i - 1];
    return !isPrompt ? [] : reply && !reply.isPrompt ? reply.text : "";
  });
}

/** Whether a conversation satisfies a search. Each pattern may be found in a different reply. */
async function isFoundInReplies(
  { patterns, any }: TextSearch,
  earlier: string[],
  answer: string,
): Promise<boolean> {
  const texts = [...earlier.flatMap(keptParts), answer];
  const found = await Promise.all(patterns.map(async (pattern) => {
    const hits = await Promise.all(texts.map((text) => isFound({ patterns: [pattern] }, text)));
    return hits.includes(true);
  }));
  const holds = any ? found.some(Boolean) : found.every(Boolean);
  return requireCertain(holds, holds || texts.length > earlier.length + 1);
}
