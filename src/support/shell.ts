import { isFile } from "./files.ts";
import { git } from "./git.ts";
import { resolve } from "./paths.ts";

export interface Program {
  file: string;
  args: string[];
  /** Environment variables that this command line needs in order to work. */
  env?: Record<string, string>;
  /**
   * Passes the arguments without quoting them. cmd.exe needs that, since it has its own quoting
   * rules.
   */
  rawArguments?: boolean;
}

/**
 * A variable in the syntax of cmd.exe. `sh` would not expand it, so the command would not get its
 * skill.
 */
const CMD_VARIABLE = /%SKILLTRACK_\w+%/i;

/**
 * The program that runs a shell command. It is `sh` on Windows too, so that a shared suite or
 * config means the same everywhere. Only a command with a `%SKILLTRACK_…%` variable goes to
 * cmd.exe.
 */
export function inShell(command: string, os: typeof Deno.build.os = Deno.build.os): Program {
  if (os !== "windows") return { file: "/bin/sh", args: ["-c", command] };
  if (CMD_VARIABLE.test(command)) {
    return { file: "cmd.exe", args: ["/d", "/s", "/c", `"${command}"`], rawArguments: true };
  }
  // Pass the command in a variable. As an argument it would lose its backslashes, because Git's
  // shell parses the Windows command line by its own rules.
  return {
    file: "sh",
    args: ["-c", 'eval "unset SKILLTRACK_SCRIPT; $SKILLTRACK_SCRIPT"'],
    env: { SKILLTRACK_SCRIPT: command },
  };
}

let gitPrograms: Promise<string | undefined> | undefined;

/**
 * The path of a shell in Git for Windows. The PATH is no help: it seldom has `sh`, and its `bash`
 * is WSL's.
 */
export async function gitShell(name: "sh" | "bash"): Promise<string> {
  const programs = await (gitPrograms ??= git(Deno.cwd(), ["--exec-path"]));
  // `programs` is <Git>/mingw64/libexec/git-core. Use the shells in <Git>/bin, because they put the
  // Unix tools on the PATH.
  const path = programs && resolve(programs, "../../../bin", `${name}.exe`);
  if (path && isFile(path)) return path;
  throw new Error(
    `commands run in the ${name} of Git for Windows. Install that, and put git on the PATH.`,
  );
}
