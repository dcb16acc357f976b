import {
  addUsage,
  NO_USAGE,
  type ToolCall,
  type Transcript,
  type Usage,
} from "../evals/transcript.ts";
import { LIMITS } from "../support/limits.ts";
import type { Secrets } from "../support/secrets.ts";
import { copyOf, cut } from "../support/text.ts";
import { CallError } from "./errors.ts";
import { loadedBy, type Offer, Settled, TRIGGER_TURNS } from "./offer.ts";
import { kindOfTool, mayRunCommand, targetOf } from "./toolKinds.ts";

/** A text is kept up to the first length, and to the second once the total is reached. */
const TEXT_CHARS = { roomy: 10_000, tight: 500, total: 200_000 };
/** Commands are never cut, so there is a limit to them all. */
const COMMANDS_CHARS = 1_000_000;

export interface ToolResult {
  output?: string;
  status?: ToolCall["status"];
}

/**
 * Takes down what happens in one trial. All text is redacted, and then bounded.
 * In a trigger trial, `call` and `turn` throw `Settled` once the result is known.
 */
export class Recorder {
  readonly transcript: Transcript = { steps: [], reportsTools: true, files: [] };
  usage: Usage = NO_USAGE;
  /** For an agent whose usage is known only from what it reports here. */
  onSpend?: (usage: Usage) => void;
  /** Set if the agent was hindered, as by a sandbox that did not start. A failure is then unjudged. */
  hindrance?: string;
  /** Set if a check searches the calls' inputs, which are then kept whole, as commands are. */
  keepsInputs = false;
  /** Set if a check searches messages and results, which are then cut only when very long. */
  keepsTexts = false;
  /** The task's own cap on turns. */
  maxTurns = Infinity;
  readonly #secrets: Secrets;
  readonly #open = new Map<string, ToolCall>();
  /** Each has room of its own, so that long results cannot crowd out what the agent did. */
  readonly #kept = { texts: 0, inputs: 0, commands: 0 };
  #offer?: Offer;
  #turns = 0;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  /** From now on, takes down which of these skills are loaded. */
  watch(offer: Offer): void {
    this.#offer = offer;
    this.transcript.offer = { own: offer.own, loaded: [] };
  }

  /** The agent has had the results of its tool calls, and is about to ask the model again. */
  turn(): void {
    if (++this.#turns >= TRIGGER_TURNS && this.#offer?.untilLoaded) throw new Settled();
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

  /** A tool call. If its result comes later, give an `id` for `settle`. */
  call(tool: string, input: unknown, { id, ...result }: ToolResult & { id?: string } = {}): void {
    const kind = kindOfTool(tool);
    const target = targetOf(kind, input);
    const json = JSON.stringify(input ?? {});
    const isWhole = this.keepsInputs || mayRunCommand(kind);
    if (isWhole && (this.#kept.commands += json.length) > COMMANDS_CHARS) {
      throw new CallError(
        `the agent's commands are over the limit of ${COMMANDS_CHARS} characters`,
      );
    }
    const keep = (text: string): string =>
      isWhole ? this.#secrets.redact(text) : this.#keep(text, "inputs");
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
    if (this.#offer.untilLoaded && loaded.includes(own)) throw new Settled();
  }

  /** The result of an earlier call. Gives false if there was none with that id. */
  settle(id: string, result: ToolResult): boolean {
    const call = this.#open.get(id);
    if (call) this.#apply(call, result);
    return call !== undefined;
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
    // An agent may report a denial, and then the same call as an error.
    if (status && call.status !== "denied") call.status = status;
  }

  #add(step: Transcript["steps"][number]): void {
    // To drop a call could hide it from a check that forbids it.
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
