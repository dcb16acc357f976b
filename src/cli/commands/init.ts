import { draft } from "../../engine/draft.ts";
import type { OptionName } from "../../engine/options.ts";
import type { Spent } from "../../evals/spent.ts";
import { printJson, stderr, stdout } from "../../reports/screen.ts";
import { spentLines } from "../../reports/text/format.ts";
import { findSkill, type SkillLocation } from "../../skills/find.ts";
import { TRIGGER_FILES } from "../../skills/withheld.ts";
import { defaultSuitePaths, triggerFilesOf } from "../../suites/find.ts";
import { isSuite } from "../../suites/registry.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { checkWritable, replaceFile, unwritable } from "../../support/files.ts";
import { displayPath, join } from "../../support/paths.ts";
import type { Invocation } from "../config.ts";
import { refuseWithout } from "../flags.ts";
import { jsonSchemas } from "../schemas.ts";
import { withCliSession } from "../session.ts";

/** `skilltrack init`. */
export async function initCommand(invocation: Invocation): Promise<number> {
  const { project, operands, flags } = invocation;
  const location = findSkill(project.root, operands[0]);
  const suites = defaultSuitePaths(project.root, location);
  const suite = suites.find(isSuite) ?? suites[0];
  const draftFlags = Object.keys(flags).filter((name) => name !== "json") as OptionName[];
  refuseWithout(flags, "draft", draftFlags);
  const drafted = flags.draft ? await writeDrafts(invocation, location, suite) : undefined;
  const own = drafted ?? writeNewFiles([[suite, starterSuite(location.name)]]);
  const shared = writeNewFiles([
    [project.configPath, STARTER_CONFIG],
    [join(project.home, ".gitattributes"), STARTER_ATTRIBUTES],
    ...Object.entries(jsonSchemas())
      .map(([name, text]): [string, string] => [join(project.home, "schemas", name), text]),
  ]);

  const files = {
    written: [...own.written, ...shared.written],
    kept: [...own.kept, ...shared.kept],
  };
  if (flags.json) {
    printJson({
      member: location.name,
      ...files,
      draftedBy: drafted?.model,
      spent: drafted?.spent,
    });
  } else {
    stdout.print([
      ...files.written.map((path) => `wrote  ${path}`),
      ...files.kept.map((path) => `kept   ${path}`),
      "",
      ...drafted
        ? [
          ...spentLines(drafted.spent, stdout.columns),
          "",
          `A model (${drafted.model}) drafted this from SKILL.md alone.`,
          "Read and mend it, then check it with:",
        ]
        : [`Put your cases in ${displayPath(suite)}, then check them with:`],
      `  skilltrack eval ${displayPath(location.dir)} --dry-run`,
      ...drafted ? [`  skilltrack eval ${displayPath(location.dir)} --triggers --dry-run`] : [],
    ]);
  }
  return EXIT.pass;
}

interface Drafts extends NewFiles {
  model: string;
  spent: Spent;
}

/** `init --draft`: writes whichever of the suite and the trigger file the skill lacks. */
async function writeDrafts(
  invocation: Invocation,
  location: SkillLocation,
  suite: string,
): Promise<Drafts> {
  const [triggers = join(location.dir, "evals", TRIGGER_FILES[0])] = triggerFilesOf(
    invocation.project.root,
    location,
  );
  const wanted = [suite, triggers].filter((path) => !isTaken(path));
  if (wanted.length === 0) {
    throw new InputError(
      `${displayPath(suite)} and ${displayPath(triggers)} exist, and a draft overwrites nothing. ` +
        "Move away the one that you want drafted.",
    );
  }
  wanted.forEach(checkWritable);

  const work = { ifInterrupted: "Nothing was written.", makesCalls: true };
  const drafted = await withCliSession(
    invocation,
    work,
    (session) =>
      draft(session, location).catch((error) => {
        stderr.print(spentLines(session.budget.spent, stderr.columns));
        throw error;
      }),
  );
  // This looks again, because the user may have made one of the files while the model was writing.
  const files = writeNewFiles([[suite, drafted.suite], [triggers, drafted.triggers]]);
  return { ...files, model: drafted.model, spent: drafted.spent };
}

/** The paths of files, in the form that is shown to the user. */
interface NewFiles {
  written: string[];
  kept: string[];
}

/** Writes each file that is not there yet. */
function writeNewFiles(files: [path: string, text: string][]): NewFiles {
  const result: NewFiles = { written: [], kept: [] };
  for (const [path, text] of files) {
    const isKept = isTaken(path);
    try {
      if (!isKept) replaceFile(path, text);
    } catch (error) {
      throw unwritable(path, error);
    }
    result[isKept ? "kept" : "written"].push(displayPath(path));
  }
  return result;
}

/** Whether anything is at a path. A broken symlink counts, since the user made it. */
function isTaken(path: string): boolean {
  try {
    Deno.lstatSync(path);
    return true;
  } catch {
    // If this failed for another reason than absence, the attempt to write will report it.
    return false;
  }
}

const STARTER_CONFIG = `{
  "$schema": "./schemas/config.json",
  "eval": {
    // Choose an agent here, or with flags. One of:
    // "provider": "anthropic", "model": "<model>",
    // "agent": "claude",
    // "command": "my-agent --skill \\"$SKILLTRACK_SKILL\\"",
    // An agent CLI or a command then needs your consent: skilltrack trust
  }
}
`;

const STARTER_ATTRIBUTES = `# Keep the runs of both branches when they merge.
evals/history/*.jsonl merge=union
`;

function starterSuite(member: string): string {
  const suite = {
    skill_name: member,
    notes:
      "Replace this task with real requests. An assertion can also be a plain sentence, which a judge then checks.",
    evals: [{
      id: "first-task",
      prompt: `In one sentence, say what the ${member} skill does, and name it.`,
      files: [],
      assertions: [{
        type: "contains",
        value: member,
        case_sensitive: false,
        description: "Names the skill",
      }],
    }],
  };
  return `${JSON.stringify(suite, null, 2)}\n`;
}
