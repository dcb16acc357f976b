import { addUsage, NO_USAGE, type ToolCall, type Transcript, type Usage } from "../evals/trial.ts";
import { LIMITS } from "../support/limits.ts";
import type { Secrets } from "../support/secrets.ts";
import { copyOf, cut } from "../support/text.ts";
import { isObject } from "../support/values.ts";
import type { ToolKind } from "./clis/cli.ts";
import { CLIS } from "./clis/registry.ts";
import { CallError } from "./model.ts";
import { loadedBy, type Offer, TRIGGER_TURNS, TriggerDecided } from "./offer.ts";

/**
 * Each text is cut at `roomy` characters. Once `total` characters are kept, it is cut at `tight`.
 */
const TEXT_CHARS = { roomy: 10_000, tight: 500, total: 200_000 };
/** A check must see a command whole, so none is cut. Their total length is limited instead. */
const COMMANDS_CHARS = 1_000_000;

export interface ToolResult {
  output?: string;
  status?: ToolCall["status"];
}

/**
 * Writes the transcript of one trial. Text is redacted before it is cut, so that no part of a
 * secret is left. In a trigger trial, `call` and `turn` throw `TriggerDecided` once the result is
 * known.
 */
export class Recorder {
  readonly transcript: Transcript = { steps: [], reportsTools: true, files: [] };
  usage: Usage = NO_USAGE;
  /** Called for each report of usage. A CLI's usage reaches the meter in this way. */
  onSpend?: (usage: Usage) => void;
  /** Why the agent could not do its work, if so. A failed trial is then left unjudged. */
  hindrance?: string;
  /** Set if a check searches the calls' inputs, which are then kept whole, as commands are. */
  keepsInputs = false;
  /** Set if a check searches messages and results, which are then cut only when very long. */
  keepsTexts = false;
  /** The task's own cap on turns. */
  maxTurns = Infinity;
  readonly #secrets: Secrets;
  readonly #open = new Map<string, ToolCall>();
  /**
   * The characters kept so far. They are counted apart, so that long results cannot use up the room
   * for the calls' inputs.
   */
  readonly #kept = { texts: 0, inputs: 0, commands: 0 };
  #offer?: Offer;
  #turns = 0;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  /** Starts to record which of the offered skills the agent loads. */
  watch(offer: Offer): void {
    this.#offer = offer;
    this.transcript.offer = { own: offer.own, loaded: [] };
  }

  /** The agent has had the results of its tool calls, and is about to ask the model again. */
  turn(): void {
    if (++this.#turns >= TRIGGER_TURNS && this.#offer?.untilLoaded) throw new TriggerDecided();
    if (this.#turns < this.maxTurns) return;
    throw new CallError(
      `the agent was not done within the case's max_turns of ${this.maxTurns}. Raise it.`,
    );
  }

  /** A follow-up prompt. */
  followUp(text: string): void {
    this.#add({ type: "message", text: this.#keep(text), isPrompt: true });
  }

  /** Something that the agent said. */
  say(text: string): void {
    if (text.trim() !== "") this.#add({ type: "message", text: this.#keep(text) });
  }

  /** A tool call. If its result comes later, give an `id` for `finishCall`. */
  call(tool: string, input: unknown, { id, ...result }: ToolResult & { id?: string } = {}): void {
    const kind = kindOfTool(tool);
    const target = targetOf(kind, input);
    const json = JSON.stringify(input ?? {});
    const isKeptWhole = this.keepsInputs || mayRunCommand(kind);
    if (isKeptWhole && (this.#kept.commands += json.length) > COMMANDS_CHARS) {
      throw new CallError(
        `the agent's commands are over the limit of ${COMMANDS_CHARS} characters`,
      );
    }
    const keep = (text: string): string =>
      isKeptWhole ? this.#secrets.redact(text) : this.#keep(text, "inputs");
    const call: ToolCall = {
      type: "tool",
      tool: this.#keep(tool),
      kind,
      target: target && keep(target),
      input: keep(json),
      status: "ok",
    };
    this.#add(call);
    this.#apply(call, result);
    if (id !== undefined) this.#open.set(id, call);
    // A command may fail after it has read the skill. Any other call that failed loaded nothing.
    if (!this.#offer || (call.status !== "ok" && kind !== "shell") || call.status === "denied") {
      return;
    }
    const { own, loaded } = this.transcript.offer!;
    loaded.push(...loadedBy(call, this.#offer).filter((name) => !loaded.includes(name)));
    if (this.#offer.untilLoaded && loaded.includes(own)) throw new TriggerDecided();
  }

  /** The result of an earlier call. */
  finishCall(id: string, result: ToolResult): void {
    const call = this.#open.get(id);
    if (call) this.#apply(call, result);
  }

  spend(usage: Partial<Usage>): void {
    this.usage = addUsage(this.usage, usage);
    this.onSpend?.({ ...NO_USAGE, ...usage });
  }

  /** Adds a line of stderr. */
  log(line: string): void {
    const { transcript } = this;
    const all = `${transcript.stderr ?? ""}${this.#secrets.redact(line)}\n`;
    // The cause of a failure is usually at the end.
    transcript.stderr = all.length <= TEXT_CHARS.roomy
      ? all
      : copyOf(`[cut]\n${all.slice(-TEXT_CHARS.roomy / 2)}`);
  }

  #apply(call: ToolCall, { output, status }: ToolResult): void {
    if (output) call.output = this.#keep(output);
    // An agent may report a denial, and then an error for the same call. The denial stays.
    if (status && call.status !== "denied") call.status = status;
  }

  #add(step: Transcript["steps"][number]): void {
    // Fail instead of dropping steps: a dropped call could be one that a check forbids.
    if (this.transcript.steps.push(step) > LIMITS.toolCalls) {
      throw new CallError(`the agent took more than the limit of ${LIMITS.toolCalls} steps`);
    }
  }

  #keep(text: string, room: "texts" | "inputs" = "texts"): string {
    const length = this.#kept[room] < TEXT_CHARS.total ? TEXT_CHARS.roomy : TEXT_CHARS.tight;
    const spare = this.keepsTexts ? LIMITS.answerChars - this.#kept[room] : 0;
    const kept = cut(this.#secrets.redact(text), Math.max(length, spare));
    this.#kept[room] += kept.length;
    return kept;
  }
}

/** The tools of our own loop, and the plain name that a command or a function may report. */
const OWN_TOOLS: Record<ToolKind, string[]> = {
  read: ["read_file"],
  write: ["write_file"],
  shell: ["run_shell", "shell"],
  skill: ["load_skill"],
};

/** The kind of every known tool, by its name in lower case. */
const TOOL_KINDS = new Map(
  [...Object.values(CLIS).map((cli) => cli.tools), OWN_TOOLS]
    .flatMap((tools) => Object.entries(tools))
    .flatMap(([kind, names]) => names.map((name) => [name, kind as ToolKind])),
);

/** The keys of a call's input that may name its file or its skill. */
const TARGET_KEYS = ["file_path", "filePath", "path", "skill", "name"];

export function kindOfTool(name: string): ToolCall["kind"] {
  return TOOL_KINDS.get(name.toLowerCase());
}

/** Whether a call may run something: a shell's does, and an unknown tool's might. */
export function mayRunCommand(kind: ToolCall["kind"]): boolean {
  return kind === "shell" || kind === undefined;
}

function targetOf(kind: ToolCall["kind"], input: unknown): string | undefined {
  if (kind === undefined) return undefined;
  const keys = kind === "shell" ? ["command"] : TARGET_KEYS;
  const values = isObject(input) ? keys.map((key) => input[key]) : [input];
  return values.find((value): value is string => typeof value === "string");
}
