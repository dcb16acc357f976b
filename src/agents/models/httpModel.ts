import { textOf } from "../../support/files.ts";
import type { Agent, Request } from "../agent.ts";
import { post } from "./http.ts";
import type { ProviderName } from "../names.ts";
import type { Endpoint } from "./providers.ts";

/** A plain model over HTTP. The skill's body is its system prompt. */
export function modelAgent(
  provider: ProviderName,
  model: string,
  endpoint: Endpoint,
  maxTokens?: number,
): Agent {
  const { url, protocol, isHosted } = endpoint;
  return {
    // No port: a local server that restarts on another is the same agent.
    label: `${provider}/${model}${isHosted ? "" : `@${url.hostname}`}`,
    description: `${provider}/${model} at ${url.host}`,
    provider,
    model,
    honoursSkill: true,
    ask(request, meter) {
      const isOpenAi = provider === "openai" && isHosted;
      const body = protocol.body({
        model,
        system: request.skill?.body,
        user: messageFor(request),
        maxTokens,
        isOpenAi,
      });
      return post(endpoint, JSON.stringify(body), meter);
    },
  };
}

function messageFor({ input, attachments }: Request): string {
  const files = attachments.map(({ path, bytes }) =>
    `<file path=${JSON.stringify(path)}>\n${textOf(bytes)}\n</file>`
  );
  return [input, ...files].join("\n\n");
}
