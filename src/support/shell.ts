import { isFile } from "./files.ts";
import { git } from "./git.ts";
import { resolve } from "./paths.ts";

export interface Program {
  file: string;
  args: string[];
  /** Variables that are part of the call. */
  env?: Record<string, string>;
  /** For cmd.exe, which reads its command line by rules of its own. */
  rawArguments?: boolean;
}

/** Only cmd.exe expands this. In `sh` the command would run without its skill. */
const CMD_VARIABLE = /%SKILLTRACK_\w+%/i;

/** A command is `sh` on every system, so that a shared suite or config has one meaning. */
export function inShell(command: string, os: typeof Deno.build.os = Deno.build.os): Program {
  if (os !== "windows") return { file: "/bin/sh", args: ["-c", command] };
  if (CMD_VARIABLE.test(command)) {
    return { file: "cmd.exe", args: ["/d", "/s", "/c", `"${command}"`], rawArguments: true };
  }
  // As an argument it would lose backslashes: Git's shell splits a command line in its own way.
  return {
    file: "sh",
    args: ["-c", 'eval "unset SKILLTRACK_SCRIPT; $SKILLTRACK_SCRIPT"'],
    env: { SKILLTRACK_SCRIPT: command },
  };
}

let gitPrograms: Promise<string | undefined> | undefined;

/** Where Git for Windows keeps a shell. On the PATH, `sh` is seldom found and `bash` is WSL's. */
export async function gitShell(name: "sh" | "bash"): Promise<string> {
  const programs = await (gitPrograms ??= git(Deno.cwd(), ["--exec-path"]));
  // That is <Git>/mingw64/libexec/git-core. The shells in <Git>/bin put the Unix tools on the PATH.
  const path = programs && resolve(programs, "../../../bin", `${name}.exe`);
  if (path && isFile(path)) return path;
  throw new Error(
    `commands run in the ${name} of Git for Windows. Install that, and put git on the PATH.`,
  );
}
