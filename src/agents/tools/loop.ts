import type { Agent, Request } from "../agent.ts";
import { converse, withAttachments } from "../conversation.ts";
import { CallError } from "../errors.ts";
import type { ChatModel, ToolOutput, ToolUse } from "../model.ts";
import type { Recorder } from "../recorder.ts";
import { Toolbox } from "./toolbox.ts";

/** The calls that one prompt may take. Each resends all before it, so a stuck model is costly. */
const MOST_TURNS = 30;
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
        for (let turn = 0; turn < MOST_TURNS; turn++) {
          const { text, toolUses, usage } = await chat(next);
          recorder.spend(usage);
          if (toolUses.length === 0) return text;
          recorder.say(text);
          next = [];
          for (const use of toolUses) next.push(await useTool(use, toolbox, recorder));
          recorder.turn();
        }
        throw new CallError(
          `the model was still calling tools at the limit of ${MOST_TURNS} turns. ` +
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
    // A command that timed out is what the user most needs to see.
    recorder.call(name, input, { status: "error" });
    throw error;
  });
  recorder.call(name, input, { output, status });
  return { id, text: output, isError: status !== "ok" };
}

function systemPromptFor({ skill, offer, workspace }: Request): string {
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
