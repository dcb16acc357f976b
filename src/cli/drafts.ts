import { draft } from "../engine/drafting/draft.ts";
import type { Spent } from "../evals/spent.ts";
import { stderr } from "../reports/screen.ts";
import { spentLines } from "../reports/text/spent.ts";
import type { SkillLocation } from "../skills/find.ts";
import { TRIGGER_FILES } from "../skills/triggerFiles.ts";
import { triggerFilesOf } from "../suites/find.ts";
import { InputError } from "../support/errors.ts";
import { checkWritable } from "../support/files.ts";
import { displayPath, join } from "../support/paths.ts";
import type { Invocation } from "./commands/invocation.ts";
import { isTaken, type NewFiles, writeNewFiles } from "./newFiles.ts";
import { withSession } from "./session.ts";

export interface Drafts extends NewFiles {
  model: string;
  spent: Spent;
}

/** `init --draft`: writes whichever of the suite and the trigger file the skill lacks. */
export async function writeDrafts(
  invocation: Invocation,
  member: SkillLocation,
  suite: string,
): Promise<Drafts> {
  const [triggers = join(member.dir, "evals", TRIGGER_FILES[0])] = triggerFilesOf(
    invocation.project.root,
    member,
  );
  const wanted = [suite, triggers].filter((path) => !isTaken(path));
  if (wanted.length === 0) {
    throw new InputError(
      `${displayPath(suite)} and ${displayPath(triggers)} exist, and a draft overwrites nothing. ` +
        "Move away the one that you want drafted.",
    );
  }
  wanted.forEach(checkWritable);

  const purpose = { ifInterrupted: "Nothing was written.", makesCalls: true };
  const drafted = await withSession(
    invocation,
    purpose,
    (session) =>
      draft(session, member).catch((error) => {
        stderr.print(spentLines(session.budget.spent, stderr.columns));
        throw error;
      }),
  );
  // A file may have been made while the model wrote.
  const files = writeNewFiles([[suite, drafted.suite], [triggers, drafted.triggers]]);
  return { ...files, model: drafted.model, spent: drafted.spent };
}
