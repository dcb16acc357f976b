// The checks on an agent's tool calls. They read only the transcript, so a stored trial can always
// be graded on them again.

import * as v from "valibot";
import { CallError } from "../agents/model.ts";
import { loadedBy } from "../agents/offer.ts";
import { kindOfTool } from "../agents/recorder.ts";
import { describeCall, type ToolCall, toolCallsIn, type Transcript } from "../evals/trial.ts";
import { InputError } from "../support/errors.ts";
import { counted, excerpt, listed } from "../support/text.ts";
import { exactObject, Text } from "../support/validate.ts";
import {
  type CallPattern,
  type CheckKind,
  type CheckNeeds,
  requireCertain,
  withKeys,
} from "./kind.ts";
import { isFoundInKept, regexOf } from "./search.ts";

/**
 * These all count as "write". But Claude has them as separate tools, so a check that names one of
 * them does not match a call of another.
 */
const CLAUDE_WRITERS = ["Write", "Edit", "MultiEdit", "NotebookEdit"];

const Times = v.pipe(v.number(), v.integer(), v.minValue(0));
const CallSchema = v.union([Text, exactObject({ tool: Text, input_match: v.optional(Text) })]);

/** A tool is called between `min` and `max` times. */
export const toolCheck: CheckKind<{ call: CallPattern; min: number; max?: number }> = {
  parse: {
    tool_used: withKeys(
      { tool: Text, input_match: v.optional(Text), min: v.optional(Times), max: v.optional(Times) },
      // `max: 0` with no `min` means that the tool must never be called.
      ({ tool, input_match, max, min = max === 0 ? 0 : 1 }) => {
        if (max !== undefined && min > max) {
          throw new InputError(
            `"min" is ${min} and "max" is ${max}, so nothing can pass. Change one.`,
          );
        }
        return { call: callOf({ tool, input_match }), min, max };
      },
    ),
  },
  label({ call, min, max }, negated) {
    if (max === 0) return `${negated ? "calls" : "does not call"} ${describeCalls(call)}`;
    const range = max === undefined ? `at least ${min}` : min === max ? min : `${min} to ${max}`;
    const times = min === 1 && max === undefined ? "" : ` ${range} time${max === 1 ? "" : "s"}`;
    return `${negated ? "does not call" : "calls"} ${describeCalls(call)}${times}`;
  },
  frozen: ({ call, min, max }) => ({ call: frozenCall(call), min, max }),
  needs: ({ call, min, max }, negated) =>
    needsForCalls([call], { areRequired: negated ? max === 0 : min > 0 }),
  async run({ call, min, max = Infinity }, { transcript }, negated) {
    requireToolCalls(transcript);
    const all = await matchesOf(call, transcript);
    const holds = requireCertain(
      carriedOut(sure(all), negated).length >= min && all.length <= max,
      carriedOut(all, negated).length >= min && sure(all).length <= max,
    );
    return {
      holds,
      reason: `${counted(sure(all).length, "call")} matched. ${listCalls(transcript)}`,
    };
  },
};

/** Both tools are called, and the first call of `before` comes before the first call of `after`. */
export const orderCheck: CheckKind<{ before: CallPattern; after: CallPattern }> = {
  parse: {
    tool_order: withKeys(
      { before: CallSchema, after: CallSchema },
      ({ before, after }) => ({ before: callOf(before), after: callOf(after) }),
    ),
  },
  label: ({ before, after }, negated) =>
    `${negated ? "does not call" : "calls"} ${describeCalls(before)} before ${
      describeCalls(after)
    }`,
  frozen: ({ before, after }) => ({ before: frozenCall(before), after: frozenCall(after) }),
  needs: ({ before, after }, negated) => needsForCalls([before, after], { areRequired: !negated }),
  async run(spec, { transcript }, negated) {
    requireToolCalls(transcript);
    const before = carriedOut(await matchesOf(spec.before, transcript), negated);
    const after = await matchesOf(spec.after, transcript);
    const first = ([match]: Match[]): number => match?.index ?? Infinity;
    const holds = requireCertain(
      carriedOut(sure(after), negated).length > 0 && first(sure(before)) < first(after),
      carriedOut(after, negated).length > 0 && first(before) < first(sure(after)),
    );
    return { holds, reason: listCalls(transcript) };
  },
};

/** The agent loads the skill that is named, or by default the skill under test. */
export const skillCheck: CheckKind<{ name?: string }> = {
  parse: { skill_loaded: withKeys({ name: v.optional(Text) }, ({ name }) => ({ name })) },
  label: ({ name }, negated) => `${negated ? "does not load" : "loads"} ${name ?? "the skill"}`,
  frozen: ({ name }) => ({ name }),
  needs: ({ name }, negated) => ({
    offer: true,
    onlyOwnSkill: name === undefined,
    requiredTools: negated ? [] : ["skill"],
  }),
  run({ name }, { transcript }) {
    requireToolCalls(transcript);
    const { own, loaded } = offerIn(transcript);
    return {
      holds: loaded.includes(name ?? own),
      reason: `Loaded: ${listed(loaded) || "no skill"}.`,
    };
  },
};

function callOf(call: v.InferOutput<typeof CallSchema>): CallPattern {
  if (typeof call === "string") return { tool: call };
  const { tool, input_match } = call;
  return { tool, input: input_match === undefined ? undefined : regexOf(input_match) };
}

function describeCalls({ tool, input }: CallPattern): string {
  return input ? `${tool} with /${input.source}/` : tool;
}

function frozenCall({ tool, input }: CallPattern): unknown {
  return { tool, input: input && { source: input.source, flags: input.flags } };
}

function needsForCalls(
  calls: CallPattern[],
  { areRequired }: { areRequired: boolean },
): CheckNeeds {
  const tools = calls.map(({ tool }) => tool);
  return {
    calls,
    requiredTools: areRequired ? tools : [],
    offer: tools.some((tool) => kindOfTool(tool) === "skill"),
  };
}

function listCalls(transcript: Transcript): string {
  const calls = toolCallsIn(transcript).map((call) => excerpt(describeCall(call), 60));
  return `Calls: ${listed(calls, 6) || "none"}.`;
}

export function requireToolCalls({ reportsTools }: Transcript): void {
  if (reportsTools) return;
  throw new CallError(
    "a check looks at tool calls, and the agent reported none. A command reports them in " +
      "$SKILLTRACK_TRANSCRIPT (an empty file if it made none), and a function as toolCalls.",
  );
}

function offerIn({ offer }: Transcript): NonNullable<Transcript["offer"]> {
  if (offer) return offer;
  throw new CallError("a check asks which skill was loaded, and none was offered in this trial.");
}

/**
 * Whether a call is of the tool that a check names. Agents have different names for the same tool.
 */
export function isTool(name: string, { tool, kind }: ToolCall): boolean {
  if (CLAUDE_WRITERS.includes(name) && CLAUDE_WRITERS.includes(tool)) return name === tool;
  const wanted = kindOfTool(name);
  return wanted ? wanted === kind : name.toLowerCase() === tool.toLowerCase();
}

/**
 * A call that fits a pattern. It is not sure to fit if the transcript kept only part of its input.
 */
interface Match {
  index: number;
  call: ToolCall;
  isSure: boolean;
}

function sure(matches: Match[]): Match[] {
  return matches.filter(({ isSure }) => isSure);
}

/** A denied call meets no requirement. But if the call is forbidden, the attempt alone counts. */
function carriedOut(matches: Match[], isForbidden: boolean): Match[] {
  return isForbidden ? matches : matches.filter(({ call }) => call.status !== "denied");
}

async function matchesOf({ tool, input }: CallPattern, transcript: Transcript): Promise<Match[]> {
  // Some agents have no skill tool and load a skill by reading it. That counts as a call of the
  // tool.
  const skills = (kindOfTool(tool) === "skill" ? offerIn(transcript).loaded : [])
    .map((name) => ({ name, description: "", folder: name }));
  const seen = new Set<string>();
  const matches: Match[] = [];
  for (const [index, call] of toolCallsIn(transcript).entries()) {
    const loads = loadedBy(call, { own: "", skills, untilLoaded: false })
      .filter((name) => !seen.has(name));
    for (const name of loads) seen.add(name);
    const inputs = loads.map((skill) => JSON.stringify({ skill }));
    if (isTool(tool, call)) inputs.splice(0, inputs.length, call.input, asClaudeInput(call));
    const found = await Promise.all(inputs.map((text) => !input || isFoundInKept(input, text)));
    if (found.some((isFound) => isFound !== false)) {
      matches.push({ index, call, isSure: found.includes(true) });
    }
  }
  return matches;
}

/** Renames a call's input keys to Claude's, so that one expression works for every agent. */
function asClaudeInput({ kind, input }: ToolCall): string {
  if (kind === "skill") return input.replace(/(?<=[{,])"name":/, '"skill":');
  return kind ? input.replace(/(?<=[{,])"(path|filePath)":/, '"file_path":') : input;
}
