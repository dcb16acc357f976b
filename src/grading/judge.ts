import { CallError, LimitError } from "../agents/errors.ts";
import type { Meter, Model, Prompt, ReplySchema } from "../agents/model.ts";
import { toolCallsIn } from "../evals/transcript.ts";
import type { Secrets } from "../support/secrets.ts";
import { excerpt } from "../support/text.ts";
import { type Criterion, judgePrompt, type Work } from "./judgePrompt.ts";
import { type Mark, readVerdict } from "./judgeReply.ts";
import { verdictSchema } from "./judgeSchema.ts";
import { unescaped } from "./plantedMarks.ts";

/** Sends a prompt to the judge and gives its reply. */
export type AskJudge = (prompt: string, schema: ReplySchema) => Promise<string>;

/** Makes one call to a judge. An error says that it was the judge's. */
export async function callJudge(model: Model, prompt: Prompt, meter: Meter): Promise<string> {
  try {
    return (await model.generate(prompt, meter)).text;
  } catch (error) {
    if (error instanceof LimitError && error.limit === "maxTokens") {
      // --max-tokens is the agent's alone.
      throw new CallError(
        "judge: its reply was cut off at the model's token limit. Choose a judge that thinks " +
          "less, or give its server a larger context.",
      );
    }
    if (error instanceof CallError && error !== meter.signal.reason) {
      error.message = `judge: ${error.message}`;
    }
    throw error;
  }
}

/** Has the judge mark every criterion. An unreadable reply is asked for once more. */
export async function judge(
  work: Work,
  criteria: Criterion[],
  ask: AskJudge,
  secrets: Secrets,
): Promise<Map<string, Mark>> {
  const prompt = secrets.redact(judgePrompt(work, criteria));
  const ids = criteria.map(({ id }) => id);
  const graded = [
    secrets.redact(work.answer),
    ...work.transcript.files.flatMap(({ path, text }) => [path, text]),
    ...toolCallsIn(work.transcript).flatMap((
      { tool, target, input, output },
    ) => [tool, target, input, unescaped(input), output]),
  ].join("\n");
  const reminder = "\n\nYour last reply could not be read. Give only that JSON, with these ids: " +
    `${ids.join(", ")}.`;

  let reply = "";
  for (const text of [prompt, prompt + reminder]) {
    reply = secrets.redact(await ask(text, verdictSchema(ids)));
    const marks = await readVerdict(reply, ids, graded);
    if (marks) return marks;
  }
  throw new CallError(
    `the judge gave no readable verdict, twice. It said: ${excerpt(reply, 160) || "nothing"}`,
  );
}
