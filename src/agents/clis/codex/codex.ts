import type { Cli } from "../cli.ts";
import { type CodexSetUp, isolateCodex } from "./codexHome.ts";
import { judgeArgs } from "./codexJudge.ts";
import { PERMISSION_FLAGS, permissionArgs } from "./codexPermissions.ts";
import { codexReader } from "./codexReader.ts";
import { skillArgs, withoutMentions } from "./codexSkills.ts";

export const CODEX: Cli = {
  skillHome: ".agents/skills",
  permissionFlags: PERMISSION_FLAGS,
  reader: codexReader,
  async launch(call) {
    const home: CodexSetUp = call.isolate ? await isolateCodex(call) : { args: [] };
    const args = [
      ...["exec", "--json", "--skip-git-repo-check"],
      ...call.model ? ["--model", call.model] : [],
      ...home.args,
      ...permissionArgs(call),
      ...call.role === "judge" ? await judgeArgs(call, home.env) : [],
      ...skillArgs(call),
      ...call.extraArgs,
    ];
    return {
      ...home,
      run: (prompt, session) => ({
        args: [...args, ...session ? ["resume", session] : [], "-"],
        stdin: withoutMentions(call, prompt),
      }),
    };
  },
};
