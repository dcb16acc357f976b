import type { Spent } from "../../evals/spent.ts";
import type { SkillLocation } from "../../skills/find.ts";
import { readSkillText } from "../../skills/skill.ts";
import { readEvalsJson } from "../../suites/evalsJson/read.ts";
import { readTriggers } from "../../suites/triggers.ts";
import { at, InputError } from "../../support/errors.ts";
import { excerpt } from "../../support/text.ts";
import { validate } from "../../support/validate.ts";
import { tryJson } from "../../support/values.ts";
import type { Session } from "../session.ts";
import { type Draft, DRAFT_FORM, draftPrompt, DraftSchema } from "./draftPrompt.ts";

const TAGS = ["model-written"];
const TRIES = 2;

/** The text of each file, and the label of the model that wrote them. */
export interface Drafted {
  model: string;
  suite: string;
  triggers: string;
  spent: Spent;
}

/** Has the chosen model draft a suite and trigger queries. One that does not load is asked for again. */
export async function draft(session: Session, member: SkillLocation): Promise<Drafted> {
  const { secrets, budget } = session;
  const skillText = secrets.redact(readSkillText(member.dir));
  const model = await session.model();
  session.say("note", `Asking ${model.description} for a draft.`);
  let complaint: string | undefined;
  for (let tries = 0; tries < TRIES; tries++) {
    const user = draftPrompt(skillText, complaint);
    const { text } = await model.generate({ taskId: "draft", user, schema: DRAFT_FORM }, budget);
    try {
      const { suite, triggers } = filesOf(draftIn(secrets.redact(text)), member.name, model.label);
      at("cases", () => readEvalsJson(suite, "evals"));
      at("queries", () => readTriggers(triggers, "triggers"));
      const textOf = (json: unknown): string => `${secrets.redactedJson(json, 2)}\n`;
      return {
        model: model.label,
        suite: textOf(suite),
        triggers: textOf(triggers),
        spent: budget.spent,
      };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      complaint = excerpt(error.message, 500);
    }
  }
  throw new Error(
    `The model's draft did not load, twice, so nothing was written. Its fault: ${complaint} ` +
      "Try another model, or run init without --draft.",
  );
}

function draftIn(reply: string): Draft {
  // Models put a code fence or a sentence around their JSON.
  const json = tryJson(reply.slice(reply.indexOf("{"), reply.lastIndexOf("}") + 1));
  if (json === undefined) throw new InputError("the reply is not one JSON object.");
  return validate(DraftSchema, json);
}

function filesOf(
  draft: Draft,
  member: string,
  model: string,
): Record<"suite" | "triggers", unknown> {
  const notes =
    `Model-written: ${model} drafted this from SKILL.md. Read it before you rely on it.`;
  const evals = draft.cases.map(({ id, prompt, contains, criteria }) => ({
    id,
    tags: TAGS,
    prompt,
    assertions: [...contains.map((value) => ({ type: "contains", value })), ...criteria],
  }));
  const queries = [true, false].flatMap((should_trigger) =>
    (should_trigger ? draft.should_trigger : draft.should_not_trigger)
      .map((query) => ({ query, should_trigger, tags: TAGS }))
  );
  return { suite: { skill_name: member, notes, evals }, triggers: { notes, queries } };
}
