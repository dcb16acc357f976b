import { type Agent, converse, withAttachments } from "./agent.ts";
import type { ChatModel } from "./model.ts";

export interface ModelAgentOptions {
  tools: boolean;
  allowShell: boolean;
}

/** A model as an agent, with one call for each prompt. The skill's body is its system prompt. */
export function modelAgent(model: ChatModel, { tools, allowShell }: ModelAgentOptions): Agent {
  const identity = {
    // Only flags change the label. So if an edit to the skill makes it need tools, its runs are
    // still compared with the earlier ones.
    label: `${model.label}${allowShell ? "+shell" : ""}${tools ? "" : "+no-tools"}`,
    description: model.description,
    provider: model.provider,
    model: model.model,
  };
  const withTools = async (): Promise<Agent> => {
    // Most runs need no tools, and start sooner without their code.
    const { toolLoop } = await import("./tools/loop.ts");
    return { ...identity, ...toolLoop(model, allowShell) };
  };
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
