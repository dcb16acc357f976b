import * as v from "valibot";
import type { CallPattern, Test } from "../evals/task.ts";
import { InputError } from "../support/errors.ts";
import { exactObject, Text } from "../support/validate.ts";
import { regexOf } from "./checks.ts";

// The checks on a transcript, which every format of suite spells alike.

const Times = v.pipe(v.number(), v.integer(), v.minValue(0));
const CallSchema = v.union([Text, exactObject({ tool: Text, input_match: v.optional(Text) })]);

export const ToolFieldsSchema = v.object({
  tool: v.optional(Text),
  input_match: v.optional(Text),
  min: v.optional(Times),
  max: v.optional(Times),
  before: v.optional(CallSchema),
  after: v.optional(CallSchema),
  name: v.optional(Text),
});
type Fields = v.InferOutput<typeof ToolFieldsSchema>;

/** The keys of each type. */
export const TOOL_CHECKS = {
  tool_used: ["tool", "input_match", "min", "max"],
  tool_order: ["before", "after"],
  skill_loaded: ["name"],
} as const;
export type ToolCheckType = keyof typeof TOOL_CHECKS;

export function isToolCheck(type: string): type is ToolCheckType {
  return Object.hasOwn(TOOL_CHECKS, type);
}

/** Refuses a key that belongs to another type of check, since nothing would be judged by it. */
export function refuseStrayKeys(type: string, fields: Fields): void {
  for (const [owner, keys] of Object.entries(TOOL_CHECKS)) {
    const stray = owner !== type && keys.find((key) => fields[key] !== undefined);
    if (stray) {
      throw new InputError(
        `"${stray}" has no effect on "${type}". Drop it, or use the type "${owner}".`,
      );
    }
  }
}

export function toolTest(type: ToolCheckType, fields: Fields): Test {
  const needed = <K extends keyof Fields>(key: K): NonNullable<Fields[K]> => {
    const value = fields[key];
    if (value === undefined) throw new InputError(`a "${type}" check needs "${key}". Add it.`);
    return value;
  };
  if (type === "skill_loaded") return { kind: "skill", name: fields.name };
  if (type === "tool_order") {
    return { kind: "order", before: callOf(needed("before")), after: callOf(needed("after")) };
  }
  // `max: 0` alone can only mean "never".
  const { input_match, max, min = max === 0 ? 0 : 1 } = fields;
  if (max !== undefined && min > max) {
    throw new InputError(`"min" is ${min} and "max" is ${max}, so nothing can pass. Change one.`);
  }
  return { kind: "tool", call: callOf({ tool: needed("tool"), input_match }), min, max };
}

function callOf(call: v.InferOutput<typeof CallSchema>): CallPattern {
  if (typeof call === "string") return { tool: call };
  const { tool, input_match } = call;
  return { tool, input: input_match === undefined ? undefined : regexOf(input_match).regex };
}
