import { textOf } from "../support/files.ts";
import type { Agent, Request } from "./agent.ts";
import type { Model } from "./model.ts";

/** A plain model as an agent. The skill's body is its system prompt. */
export function modelAgent({ generate, ...identity }: Model): Agent {
  return {
    ...identity,
    abilities: { workspace: false, toolCalls: false, shell: false, otherVersions: true },
    async run(request, recorder, meter) {
      const { taskId, skill } = request;
      const reply = await generate(
        { taskId, system: skill?.body, user: messageFor(request) },
        meter,
      );
      recorder.spend(reply.usage);
      return reply.text;
    },
  };
}

function messageFor({ input, attachments }: Request): string {
  const files = attachments.map(({ path, bytes }) =>
    `<file path=${JSON.stringify(path)}>\n${textOf(bytes)}\n</file>`
  );
  return [input, ...files].join("\n\n");
}
