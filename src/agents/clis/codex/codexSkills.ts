import { SKILL_FILE } from "../../../skills/skill.ts";
import { isFile, statOf } from "../../../support/files.ts";
import { join } from "../../../support/paths.ts";
import type { CliCall } from "../cli.ts";
import { pathsIn, userHome } from "../settings.ts";
import { overrides, usersCodexHome } from "./codexHome.ts";

/** `$name` and `[$name](path)` put a skill's text in the prompt, with no call that we could see. */
const MENTIONED_NAME = /(?<=\$)[\w:-]+/g;
const MENTIONED_PATH =
  /(?<=\[\$[\w:-]+\]\s*\(\s*(skill:\/\/)?)(\/|[A-Za-z]:\\)(?!\/)[^)\n]*SKILL\.md/g;
const WORD_JOINER = "\u2060";

const isOffered = ({ offer }: CliCall, name: string): boolean =>
  offer?.skills.some((skill) => skill.name === name) ?? false;

/** An offered skill cannot be turned off, so its mention is broken by an invisible character. */
export function withoutMentions(call: CliCall, prompt: string): string {
  return prompt.replace(
    MENTIONED_NAME,
    (name) => isOffered(call, name) ? WORD_JOINER + name : name,
  );
}

/** Lists the offered skills, and turns off any that is personal or that a prompt mentions. */
export function skillArgs(call: CliCall): string[] {
  const text = [call.prompt, ...call.followUps].join("\n");
  const found = (pattern: RegExp): string[] => [...new Set(text.match(pattern))];
  const off = [
    ...found(MENTIONED_NAME).filter((name) => !isOffered(call, name)).map((name) => ({ name })),
    ...[...found(MENTIONED_PATH), ...call.offer && call.isolate ? personalSkills() : []]
      .map((path) => ({ path })),
  ];
  return overrides({
    ...call.isolate && { "skills.include_instructions": call.offer !== undefined },
    // By default it lists only names.
    ...call.offer && { "features.omit_skill_descriptions": false },
    ...off.length > 0 && { "skills.config": off.map((skill) => ({ ...skill, enabled: false })) },
  });
}

/** Only another HOME would hide these, and a cloud's credentials with them. */
function personalSkills(): string[] {
  const homes = [join(userHome(), ".agents"), usersCodexHome()];
  const dirs = new Set<string>();
  const add = (path: string): void => {
    // codex follows links, and they may form a loop.
    if (statOf(path)?.isDirectory) dirs.add(Deno.realPathSync(path));
  };
  for (const home of homes) add(join(home, "skills"));
  // The set grows as it is read.
  for (const dir of dirs) pathsIn(dir).forEach(add);
  return [...dirs].map((dir) => join(dir, SKILL_FILE)).filter(isFile);
}
