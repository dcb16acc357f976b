import { textOf } from "../support/files.ts";
import type { Request } from "./agent.ts";
import type { Recorder } from "./recorder.ts";

/** A task's prompt, and then its attachments. One that is not text, or has no room, is only named. */
export function withAttachments({ input, attachments }: Request, roomBytes = Infinity): string {
  const files = attachments.map(({ path, bytes }) => {
    const tag = `file path=${JSON.stringify(path)}`;
    const text = bytes.length <= roomBytes ? textOf(bytes) : undefined;
    if (text === undefined) return `<${tag} />`;
    roomBytes -= bytes.length;
    return `<${tag}>\n${text}\n</file>`;
  });
  return [input, ...files].join("\n\n");
}

/** Has the opening prompt answered, and then each follow-up. Gives the last answer. */
export async function converse(
  followUps: string[],
  recorder: Recorder,
  answerTo: (followUp?: string) => Promise<string>,
): Promise<string> {
  let answer = await answerTo();
  for (const followUp of followUps) {
    recorder.say(answer);
    recorder.followUp(followUp);
    answer = await answerTo(followUp);
  }
  return answer;
}
