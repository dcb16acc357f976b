import { encode } from "./files.ts";
import { IS_WINDOWS } from "./paths.ts";
import { readLines, readReply, readTail } from "./streams.ts";

export interface Program {
  file: string;
  args: string[];
  /** For cmd.exe, which reads its command line by rules of its own. */
  rawArguments?: boolean;
}

export interface ProcessOptions {
  stdin: string;
  cwd?: string;
  /** Changes to the inherited environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  signal: AbortSignal;
  /** Takes stdout in place of `Exited.stdout`. What either callback throws ends the call. */
  onStdoutLine?(line: string): void;
  onStderrLine?(line: string): void;
}

export interface Exited {
  code: number;
  stdout: string;
  /** Only its last 64 KiB. */
  stderr: string;
}

export function inShell(command: string): Program {
  return IS_WINDOWS
    ? { file: "cmd.exe", args: ["/d", "/s", "/c", `"${command}"`], rawArguments: true }
    : { file: "/bin/sh", args: ["-c", command] };
}

/** Runs a program to its end. Nothing that it started outlives the call. */
export async function runProcess(program: Program, options: ProcessOptions): Promise<Exited> {
  const { signal, onStdoutLine, onStderrLine } = options;
  signal.throwIfAborted();
  const env = Object.entries({ ...Deno.env.toObject(), ...options.env })
    .filter((entry): entry is [string, string] => entry[1] !== undefined);
  const child = new Deno.Command(program.file, {
    args: program.args,
    windowsRawArguments: program.rawArguments,
    cwd: options.cwd,
    clearEnv: true,
    env: Object.fromEntries(env),
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
    // Its own process group, so that grandchildren can be ended with it.
    detached: !IS_WINDOWS,
  }).spawn();

  let running = true;
  const exited = child.status.finally(() => {
    running = false;
    // A leftover grandchild would hold the pipes open.
    if (!IS_WINDOWS) endGroup(child.pid);
  });
  const aborted = Promise.withResolvers<never>();
  const abort = (): void => aborted.reject(signal.reason);
  signal.addEventListener("abort", abort);
  try {
    const [{ code }, stdout, stderr] = await Promise.race([
      Promise.all([
        exited,
        onStdoutLine
          ? readLines(child.stdout, onStdoutLine).then(() => "")
          : readReply(child.stdout),
        readTail(child.stderr, onStderrLine),
        feed(child.stdin, options.stdin),
      ]),
      aborted.promise,
    ]);
    return { code, stdout, stderr };
  } finally {
    signal.removeEventListener("abort", abort);
    if (running) endGroup(child.pid);
  }
}

async function feed(stdin: WritableStream<Uint8Array>, text: string): Promise<void> {
  const writer = stdin.getWriter();
  try {
    await writer.write(encode(text));
    await writer.close();
  } catch {
    // A program may exit without reading its input. Its exit code decides.
  }
}

function endGroup(pid: number): void {
  try {
    if (!IS_WINDOWS) return Deno.kill(-pid, "SIGKILL");
    new Deno.Command("taskkill", { args: ["/pid", `${pid}`, "/t", "/f"] })
      .outputSync();
  } catch {
    // Nothing was left to end.
  }
}
