import { type Agent, type AgentRequest, converse, withAttachments } from "../agent.ts";
import { CallError, type ChatModel, type ToolOutput, type ToolUse } from "../model.ts";
import type { Recorder } from "../recorder.ts";
import { Toolbox } from "./toolbox.ts";

/**
 * The most model calls for one prompt. Each resends the conversation, so a stuck model is costly.
 */
const MAX_TURNS = 30;
/** Attachments up to this size come with the prompt, which saves a call. */
const INLINE_BYTES = 100_000;

/** Calls a model, and runs the tools that it asks for, until it answers. */
export function toolLoop(model: ChatModel, allowShell: boolean): Pick<Agent, "abilities" | "run"> {
  return {
    abilities: {
      workspace: true,
      toolCalls: true,
      shell: allowShell,
      otherVersions: true,
      ignoresSettings: true,
      offers: true,
      followUps: true,
    },
    run(request, recorder, meter) {
      const toolbox = new Toolbox(request, allowShell, meter);
      const chat = model.chat({
        system: systemPromptFor(request),
        user: withAttachments(request, INLINE_BYTES),
        tools: toolbox.specs,
        mayContinue: true,
      }, meter);

      return converse(request.followUps, recorder, async (followUp) => {
        let next: string | ToolOutput[] | undefined = followUp;
        for (let turn = 0; turn < MAX_TURNS; turn++) {
          const { text, toolUses, usage } = await chat(next);
          recorder.spend(usage);
          if (toolUses.length === 0) return text;
          recorder.say(text);
          next = [];
          for (const use of toolUses) next.push(await useTool(use, toolbox, recorder));
          recorder.turn();
        }
        throw new CallError(
          `the model was still calling tools at the limit of ${MAX_TURNS} turns. ` +
            'See why with "skilltrack show", or use --agent for so long a task.',
        );
      });
    },
  };
}

async function useTool(
  { id, name, input }: ToolUse,
  toolbox: Toolbox,
  recorder: Recorder,
): Promise<ToolOutput> {
  const { output, status } = await toolbox.use(name, input).catch((error) => {
    // Record the call even though it threw, so that the user sees which command timed out.
    recorder.call(name, input, { status: "error" });
    throw error;
  });
  recorder.call(name, input, { output, status });
  return { id, text: output, isError: status !== "ok" };
}

function systemPromptFor({ skill, offer, workspace }: AgentRequest): string {
  const place =
    "You work in a folder of your own, which holds any files that come with the task. " +
    "Give your tools paths from that folder.";
  if (offer) {
    return [
      place,
      "A skill holds instructions for one kind of task. If the description of one below fits the " +
      "task, call load_skill with its name before you start. If none fits, load none.",
      offer.skills.map(({ name, description }) =>
        `- ${name}: ${description.replace(/\s+/g, " ").trim()}`
      ).join("\n"),
    ].join("\n\n");
  }
  if (!skill) return place;
  return `${skill.body}\n\n${place} The files of the skill above are in ${
    workspace!.skillFolder
  }/.`;
}
