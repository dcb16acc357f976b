import * as v from "valibot";
import { InputError } from "../support/errors.ts";
import { answerCheck, exactCheck, jsonCheck } from "./answer.ts";
import { commandCheck } from "./command.ts";
import { fileCheck } from "./file.ts";
import type {
  CheckKind,
  CheckNeeds,
  CheckStep,
  CheckSyntax,
  StrictAssertion,
  TrialEvidence,
} from "./kind.ts";
import { matchCheck } from "./match.ts";
import { proseCheck } from "./prose.ts";
import { orderCheck, skillCheck, toolCheck } from "./toolCalls.ts";

/**
 * Every kind of check. A kind's name is hashed into fingerprints, so it must never change.
 * Messages and the suite's JSON schema list the types in this order.
 */
const CHECK_KINDS = {
  exact: exactCheck,
  answer: answerCheck,
  prose: proseCheck,
  json: jsonCheck,
  file: fileCheck,
  match: matchCheck,
  command: commandCheck,
  tool: toolCheck,
  order: orderCheck,
  skill: skillCheck,
} satisfies Record<string, CheckKind<object>>;

type KindName = keyof typeof CHECK_KINDS;
type SpecOf<Kind> = Kind extends CheckKind<infer Spec> ? Spec : never;

/** What a check tests: the name of its kind, with the settings of that kind. */
export type CheckSpec = {
  [Name in KindName]: { kind: Name } & SpecOf<typeof CHECK_KINDS[Name]>;
}[KindName];

export interface Check {
  /** What the check is called in results. */
  label: string;
  test: CheckSpec;
  negated: boolean;
  weight: number;
  /** If set, a trial without the skill shows this check but does not score it. */
  needsSkill?: boolean;
}

function kindOf({ kind }: CheckSpec): CheckKind<object> {
  return CHECK_KINDS[kind];
}

export function checkOf(
  test: CheckSpec,
  { negated = false, weight = 1, label }: Partial<Check> = {},
): Check {
  return { test, negated, weight, label: label ?? kindOf(test).label(test, negated) };
}

export function frozenCheck({ test, negated }: Check): unknown {
  return [{ kind: test.kind, ...kindOf(test).frozen(test) }, negated];
}

export function needsOf({ test, negated }: Check): CheckNeeds {
  return kindOf(test).needs(test, negated);
}

export async function runCheck({ test, negated }: Check, trial: TrialEvidence): Promise<CheckStep> {
  return await kindOf(test).run(test, trial, negated);
}

/** Whether a check looks at what the agent did, which a model with no tools cannot show. */
export function looksAtActions(check: Check): boolean {
  const { steps, calls, offer, fileNames, files, command } = needsOf(check);
  return Boolean(steps || calls || offer || fileNames || files || command);
}

/** How each `type` that a suite can name is written, and the kind that it belongs to. */
export const CHECK_SYNTAXES = new Map<string, CheckSyntax<object> & { kind: string }>(
  Object.entries(CHECK_KINDS).flatMap(([kind, { parse }]) =>
    Object.entries(parse).map(([type, syntax]) => [type, { ...syntax, kind }])
  ),
);

/** The types that are written alike in every format, each with the schemas of its own keys. */
export const SHARED_TYPES = new Map<string, v.ObjectEntries>(
  [...CHECK_SYNTAXES].flatMap(([type, syntax]) => "keys" in syntax ? [[type, syntax.keys]] : []),
);

/** The keys of all the shared types, each made optional, for a format's own schema to include. */
export function sharedKeySchemas(): Record<never, never> {
  const all: v.ObjectEntries = {};
  for (const [key, schema] of [...SHARED_TYPES.values()].flatMap(Object.entries)) {
    // If two types have the same key, its value is checked later, by the type that reads it.
    all[key] = key in all ? v.optional(v.unknown()) : v.optional(schema.wrapped ?? schema);
  }
  return all;
}

/** The keys that a check of a shared type cannot do without. */
export function requiredKeysOf(type: string): string[] {
  return Object.entries(SHARED_TYPES.get(type) ?? {})
    .filter(([, schema]) => schema.type !== "optional").map(([key]) => key);
}

/** Reads a check whose `type` is in `CHECK_SYNTAXES`. */
export function parseCheck(fields: StrictAssertion & Record<string, unknown>): CheckSpec {
  const missing = requiredKeysOf(fields.type).find((key) => fields[key] === undefined);
  if (missing) throw new InputError(`a "${fields.type}" check needs "${missing}". Add it.`);
  const { kind, read } = CHECK_SYNTAXES.get(fields.type)!;
  return { kind, ...read(fields) } as CheckSpec;
}

/** Refuses a key that belongs to another type, because it would be ignored without a word. */
export function refuseStrayKeys(fields: StrictAssertion & Record<string, unknown>): void {
  const syntax = CHECK_SYNTAXES.get(fields.type)!;
  const own = "keys" in syntax ? Object.keys(syntax.keys) : ["target", syntax.alsoTakes];
  const refuse = (key: string, owner?: string): void => {
    if (own.includes(key)) return;
    const advice = owner ? `Drop it, or use the type "${owner}".` : "Drop it.";
    throw new InputError(`"${key}" has no effect on "${fields.type}". ${advice}`);
  };
  if (fields.flags) refuse("flags", "regex");
  if (fields.path) refuse("path", "file_contains");
  for (const [owner, keys] of SHARED_TYPES) {
    for (const key of Object.keys(keys)) if (fields[key] !== undefined) refuse(key, owner);
  }
  if (fields.target !== undefined) refuse("target");
}
