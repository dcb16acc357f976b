import type { Cli, Launch } from "./cli.ts";
import { isolateCodex, overrides } from "./codexHome.ts";
import { judgeArgs } from "./codexJudge.ts";
import { PERMISSION_FLAGS, permissionArgs } from "./codexPermissions.ts";
import { codexReader } from "./codexReader.ts";

/** `$name` and `[$name](path)` would put a skill's text in the prompt, unless it is turned off. */
function mentionsAsText(prompt: string): string[] {
  const found = (pattern: RegExp): string[] => [...new Set(prompt.match(pattern))];
  const skills = [
    ...found(/(?<=\$)[\w:-]+/g).map((name) => ({ name })),
    ...found(/(?<=\[\$[\w:-]+\]\s*\(\s*(skill:\/\/)?)(\/|[A-Za-z]:\\)(?!\/)[^)\n]*SKILL\.md/g)
      .map((path) => ({ path })),
  ];
  if (skills.length === 0) return [];
  return overrides({ "skills.config": skills.map((skill) => ({ ...skill, enabled: false })) });
}

export const CODEX: Cli = {
  skillHome: ".agents/skills",
  permissionFlags: PERMISSION_FLAGS,
  reader: codexReader,
  async launch(call) {
    const home: Omit<Launch, "stdin"> = call.isolate ? await isolateCodex(call) : { args: [] };
    return {
      ...home,
      args: [
        ...["exec", "--json", "--skip-git-repo-check"],
        ...call.model ? ["--model", call.model] : [],
        ...home.args,
        ...permissionArgs(call),
        ...call.role === "judge" ? await judgeArgs(call, home.env) : [],
        ...mentionsAsText(call.prompt),
        ...call.extraArgs,
        "-",
      ],
      stdin: call.prompt,
    };
  },
};
