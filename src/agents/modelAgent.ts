import type { Agent } from "./agent.ts";
import { converse, withAttachments } from "./conversation.ts";
import type { ChatModel } from "./model.ts";

export interface ModelAgentOptions {
  tools: boolean;
  allowShell: boolean;
}

/** A model as an agent, with one call for each prompt. The skill's body is its system prompt. */
export function modelAgent(model: ChatModel, { tools, allowShell }: ModelAgentOptions): Agent {
  const identity = {
    // Only flags change the label. An edit that brings in tools is held to the same bar.
    label: `${model.label}${allowShell ? "+shell" : ""}${tools ? "" : "+no-tools"}`,
    description: model.description,
    provider: model.provider,
    model: model.model,
  };
  const withTools = async (): Promise<Agent> => ({
    ...identity,
    ...(await import("./tools/loop.ts")).toolLoop(model, allowShell),
  });
  return {
    ...identity,
    abilities: {
      workspace: false,
      toolCalls: false,
      shell: false,
      otherVersions: true,
      followUps: true,
    },
    withTools: tools ? withTools : undefined,
    run(request, recorder, meter) {
      const { skill, followUps } = request;
      const chat = model.chat({
        system: skill?.body,
        user: withAttachments(request),
        mayContinue: followUps.length > 0,
      }, meter);
      return converse(followUps, recorder, async (followUp) => {
        const { text, usage } = await chat(followUp);
        recorder.spend(usage);
        return text;
      });
    },
  };
}
