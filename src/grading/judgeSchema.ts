import type { ReplySchema } from "../agents/model.ts";

type Schema = Record<string, unknown>;

const TENTHS = Array.from({ length: 11 }, (_, i) => i / 10);
/** A small model can go on giving reasons for ever. */
const LONGEST_REASON = 300;

export function objectOf(properties: Record<string, Schema>): Schema {
  return {
    type: "object",
    additionalProperties: false,
    required: Object.keys(properties),
    properties,
  };
}

/** The form of a verdict on these criteria. The reason comes first, so that it informs the score. */
export function verdictSchema(ids: string[]): ReplySchema {
  const text = { type: "string" };
  const exact = ids.map((id) =>
    objectOf({
      id: { ...text, enum: [id] },
      reason: { ...text, maxLength: LONGEST_REASON },
      score: { type: "number", enum: TENTHS },
    })
  );
  const any = objectOf({ id: text, reason: text, score: { type: "number" } });
  return {
    portable: objectOf({ results: { type: "array", items: any } }),
    exact: objectOf({
      results: { type: "array", prefixItems: exact, minItems: ids.length, maxItems: ids.length },
    }),
  };
}
