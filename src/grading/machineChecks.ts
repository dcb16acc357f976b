import type { Request } from "../agents/agent.ts";
import type { Meter } from "../agents/model.ts";
import type { Scope, Test } from "../evals/task.ts";
import type { Transcript } from "../evals/transcript.ts";
import { tryJson } from "../support/values.ts";
import type { CheckResult } from "./checkResult.ts";
import { earlierReplies, isFoundInReplies } from "./conversation.ts";
import { invisibleCause } from "./invisible.ts";
import { testMatch } from "./matches.ts";
import { canonical } from "./search.ts";
import { testCalls } from "./toolChecks.ts";

/** Runs any check that needs no judge. */
export async function testByMachine(
  test: Exclude<Test, { kind: "prose" }>,
  negated: boolean,
  answer: string,
  { taskId, workspace, skill }: Request,
  transcript: Transcript,
  meter: Meter,
): Promise<CheckResult> {
  const testAnswer = async (
    isMet: (text: string) => boolean | Promise<boolean>,
  ): Promise<CheckResult> => {
    const holds = await isMet(answer);
    return holds || negated
      ? { holds }
      : { holds, reason: await invisibleCause("the answer", answer, isMet) };
  };
  switch (test.kind) {
    case "exact":
      return testAnswer((text) => canonical(text).trim() === canonical(test.text));
    case "skill":
    case "tool":
    case "order":
      return testCalls(test, negated, transcript);
    case "match":
      return testMatch(test, answer, transcript, workspace);
    case "json":
      return testAnswer((text) => tryJson(text) !== undefined);
    case "answer": {
      const earlier = earlierReplies(transcript).map((reply) => partOf(reply, test.scope));
      return testAnswer((text) => isFoundInReplies(test.search, earlier, partOf(text, test.scope)));
    }
    case "file":
      return (await import("./workspaceChecks.ts")).testFile(
        test,
        negated,
        workspace!,
        transcript.files,
      );
    case "command":
      return (await import("./workspaceChecks.ts")).testCommand(
        test.command,
        { taskId, answer, transcript },
        workspace!,
        skill,
        meter,
      );
  }
}

function partOf(answer: string, scope?: Scope): string {
  if (scope === undefined) return answer;
  const message = answer.trim();
  return scope === "subject"
    ? message.split("\n")[0].trim()
    : message.split("\n\n").slice(1).join("\n\n");
}
