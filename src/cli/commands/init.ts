import { printJson, stdout } from "../../reports/screen.ts";
import { spentLines } from "../../reports/text/spent.ts";
import { findSkill } from "../../skills/find.ts";
import { isSuite } from "../../suites/cases/folders.ts";
import { defaultSuitePaths } from "../../suites/find.ts";
import { EXIT, InputError } from "../../support/errors.ts";
import { displayPath, join } from "../../support/paths.ts";
import { spellingOf } from "../flags.ts";
import { writeNewFiles } from "../newFiles.ts";
import { jsonSchemas } from "../schemas.ts";
import { STARTER_ATTRIBUTES, STARTER_CONFIG, starterSuite } from "../starters.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack init`. */
export default async function init(invocation: Invocation): Promise<number> {
  const { project, operands, flags } = invocation;
  const member = findSkill(project.root, operands[0]);
  const suites = defaultSuitePaths(project.root, member);
  const suite = suites.find(isSuite) ?? suites[0];
  const stray = Object.entries(flags).find(([name, value]) => name !== "json" && value)?.[0];
  if (stray && !flags.draft) {
    throw new InputError(`--${spellingOf(stray)} goes with --draft. Add that, or drop it.`);
  }
  const drafted = flags.draft
    ? await (await import("../drafts.ts")).writeDrafts(invocation, member, suite)
    : undefined;
  const own = drafted ?? writeNewFiles([[suite, starterSuite(member.name)]]);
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
    printJson({ member: member.name, ...files, draftedBy: drafted?.model, spent: drafted?.spent });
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
      `  skilltrack eval ${displayPath(member.dir)} --dry-run`,
      ...drafted ? [`  skilltrack eval ${displayPath(member.dir)} --triggers --dry-run`] : [],
    ]);
  }
  return EXIT.pass;
}
