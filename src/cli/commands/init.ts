import { printJson, stdout } from "../../reports/screen.ts";
import { findSkill } from "../../skills/find.ts";
import { isSuite } from "../../suites/cases/folders.ts";
import { defaultSuitePaths } from "../../suites/find.ts";
import { EXIT } from "../../support/errors.ts";
import { replaceFile, statOf, unwritable } from "../../support/files.ts";
import { displayPath, join } from "../../support/paths.ts";
import { jsonSchemas } from "../schemas.ts";
import { STARTER_ATTRIBUTES, STARTER_CONFIG, starterSuite } from "../starters.ts";
import type { Invocation } from "./invocation.ts";

/** `skilltrack init`. */
export default function init({ project, operands, flags }: Invocation): number {
  const member = findSkill(project.root, operands[0]);
  const suites = defaultSuitePaths(project.root, member);
  const suite = suites.find(isSuite) ?? suites[0];
  const starters = [
    [suite, starterSuite(member.name)],
    [project.configPath, STARTER_CONFIG],
    [join(project.home, ".gitattributes"), STARTER_ATTRIBUTES],
    ...Object.entries(jsonSchemas())
      .map(([name, text]) => [join(project.home, "schemas", name), text]),
  ];

  const files = { written: [] as string[], kept: [] as string[] };
  for (const [path, text] of starters) {
    const exists = statOf(path) !== undefined;
    try {
      if (!exists) replaceFile(path, text);
    } catch (error) {
      throw unwritable(path, error);
    }
    files[exists ? "kept" : "written"].push(displayPath(path));
  }
  if (flags.json) printJson({ member: member.name, ...files });
  else {
    stdout.print([
      ...files.written.map((path) => `wrote  ${path}`),
      ...files.kept.map((path) => `kept   ${path}`),
      "",
      `Put your cases in ${displayPath(suite)}, then check them with:`,
      `  skilltrack eval ${displayPath(member.dir)} --dry-run`,
    ]);
  }
  return EXIT.pass;
}
