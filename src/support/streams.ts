import { inMib, LIMITS } from "./limits.ts";

export class TooLong extends Error {
  override name = "TooLong";

  constructor() {
    super(`the reply is over the limit of ${inMib(LIMITS.replyBytes)}`);
  }
}

/** Reads a reply to its end, or until it passes the limit. */
export async function readReply(stream: ReadableStream<Uint8Array>): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > LIMITS.replyBytes) throw new TooLong();
    text += decoder.decode(chunk, { stream: true });
  }
  return text + decoder.decode();
}
