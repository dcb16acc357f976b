// Writes the pages that come from declarations in the source: `deno task generate`.
import { type CommandName, COMMANDS, describeFlag, flagGroupsOf } from "../src/cli/commands.ts";
import { jsonSchemas } from "../src/cli/schemas.ts";
import { type OptionName, OPTIONS } from "../src/engine/options.ts";

const INTRO = `# Command reference

<!-- Written by \`deno task generate\`. Edit src/engine/options.ts or src/cli/commands.ts instead. -->

\`<member>\` is the path of a skill's folder or its SKILL.md, or the name of
[a skill in the project](repositories.md#where-skills-are-found). \`RUN\` is an iteration number,
a run's id, \`best\` or \`latest\`. Where a member has several suites, \`show\`, \`diff\`
and \`accept\` take the one that ran last unless \`--suite\` names another.

Results go to stdout, and progress and warnings to stderr. Colour is used only on
a terminal, and never with \`NO_COLOR\`. A flag with a config key can also be set in
[the config](config.md). See also the [exit codes](verdicts.md#exit-codes).`;

function flagTable(names: OptionName[]): string {
  const rows = names.map((name) => {
    const [usage, help] = describeFlag(name);
    return `| \`${usage}\` | ${help.replace(/[<$]/g, "\\$&")} | ${
      OPTIONS[name].risk ? `\`${name}\`` : ""
    } |`;
  });
  return ["| Flag | Meaning | Config key |", "| --- | --- | --- |", ...rows]
    .join("\n");
}

function reference(): string {
  const described = new Set<string>();
  const sections = Object.entries(COMMANDS).flatMap(([name, { operands, summary }]) => [
    `## skilltrack ${name}`,
    `\`skilltrack ${name} ${operands}\`: ${summary}.`,
    ...flagGroupsOf(name as CommandName).map(([title, names]) => {
      if (described.has(names.join())) return `**${title}:** the same flags as \`eval\`.`;
      if (name === "eval") described.add(names.join());
      return (title === "Flags" ? "" : `**${title}**\n\n`) + flagTable(names);
    }),
  ]);
  return `${[INTRO, ...sections].join("\n\n")}\n`;
}

/** Each generated file's text, by its place. */
export function generated(): [URL, string][] {
  const schemas = Object.entries(jsonSchemas()).map(([name, text]) => [`schemas/${name}`, text]);
  return [["commands.md", reference()], ...schemas].map((
    [path, text],
  ) => [new URL(path, import.meta.url), text]);
}

if (import.meta.main) {
  for (const [url, text] of generated()) Deno.writeTextFileSync(url, text);
}
