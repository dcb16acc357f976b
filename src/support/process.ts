// Runs a program with a given environment, and ends every process that it started.

import { IS_WINDOWS } from "./paths.ts";
import { gitShell, type Program } from "./shell.ts";
import { feed, readLines, readReply, readTail } from "./streams.ts";
import { Watcher } from "./watcher.ts";

export interface ProcessOptions {
  stdin: string;
  cwd?: string;
  /** Changes to the inherited environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  signal: AbortSignal;
  /**
   * Receives stdout line by line, and leaves `Exited.stdout` empty. If either callback throws, the
   * program is ended.
   */
  onStdoutLine?(line: string): void;
  onStderrLine?(line: string): void;
}

export interface Exited {
  code: number;
  stdout: string;
  /** Only its last 64 KiB. */
  stderr: string;
}

/**
 * Runs a program until it exits. Every process that it started is ended then, or when skilltrack
 * dies.
 */
export async function runProcess(program: Program, options: ProcessOptions): Promise<Exited> {
  const { signal, onStdoutLine, onStderrLine } = options;
  const { child, end } = await (IS_WINDOWS ? startInJob : startWatched)(program, options);
  const [out, err] = [child.stdout.getReader(), child.stderr.getReader()];
  const fed = feed(child.stdin, options.stdin);
  const output = Promise.all([
    onStdoutLine ? readLines(chunksOf(out), onStdoutLine).then(() => "") : readReply(chunksOf(out)),
    readTail(chunksOf(err), onStderrLine),
  ]);
  const failed = Promise.withResolvers<never>();
  const abort = (): void => failed.reject(signal.reason);
  output.catch(failed.reject);
  signal.addEventListener("abort", abort);
  if (signal.aborted) abort();
  try {
    await Promise.race([child.status, failed.promise]);
  } finally {
    signal.removeEventListener("abort", abort);
    await end();
    await waitBriefly(Promise.allSettled([output, fed, child.status]));
    // Stop reading, because a process that could not be ended may keep the pipes open for ever.
    await Promise.allSettled([out.cancel(), err.cancel()]);
  }
  const [stdout, stderr] = await output;
  return { code: (await child.status).code, stdout, stderr };
}

interface Started {
  child: Deno.ChildProcess;
  /** Ends the program along with its descendants. */
  end(): Promise<void> | void;
}

function startWatched(program: Program, options: ProcessOptions): Promise<Started> {
  options.signal.throwIfAborted();
  // Start the watcher first, so that the program is ended even if skilltrack is killed right away.
  const watcher = new Watcher();
  return spawnUnder(watcher, program, { ...options, env: { ...options.env, [watcher.mark]: "1" } });
}

async function startInJob(program: Program, options: ProcessOptions): Promise<Started> {
  const { WindowsJob } = await import("./windowsJob.ts");
  const { file: name } = program;
  const file = name === "sh" || name === "bash" ? await gitShell(name) : name;
  options.signal.throwIfAborted();
  return spawnUnder(new WindowsJob(), { ...program, file }, options);
}

async function spawnUnder(
  keeper: { watch(pid: number): void; end: Started["end"] },
  program: Program,
  options: ProcessOptions,
): Promise<Started> {
  try {
    const child = spawn(program, options);
    keeper.watch(child.pid);
    return { child, end: () => keeper.end() };
  } catch (error) {
    await keeper.end();
    throw error;
  }
}

/**
 * Starts the program. A `.cmd` file needs no special handling: Deno quotes its arguments for
 * cmd.exe, and rejects any that has a line break.
 */
function spawn(program: Program, options: ProcessOptions): Deno.ChildProcess {
  return new Deno.Command(program.file, {
    args: program.args,
    windowsRawArguments: program.rawArguments,
    cwd: options.cwd,
    clearEnv: true,
    env: withChanges(Deno.env.toObject(), { ...options.env, ...program.env }),
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
    // The program gets its own session, which is one way that the watcher finds its descendants.
    detached: !IS_WINDOWS,
  }).spawn();
}

async function* chunksOf(
  reader: ReadableStreamDefaultReader<Uint8Array>,
): AsyncIterable<Uint8Array> {
  for (let read; !(read = await reader.read()).done;) yield read.value;
}

/**
 * Waits for `work`, for at most half a second. It counts 20 short timer ticks, because one long
 * timer could expire while the event loop is too busy to read the pipes.
 */
async function waitBriefly(work: Promise<unknown>): Promise<void> {
  const late = Promise.withResolvers<void>();
  let steps = 0;
  const timer = setInterval(() => ++steps === 20 && late.resolve(), 25);
  await Promise.race([work, late.promise]);
  clearInterval(timer);
}

/**
 * The variables that programs need to be found, to start and to read text. None holds a credential.
 */
const ALLOWED = new Set([
  ...["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TMP", "TEMP"],
  ...["LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "NO_COLOR", "CI"],
  ...["SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"],
  ...["SYSTEMDRIVE", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMDATA", "USERNAME"],
  // Where toolchains are installed.
  ...["LD_LIBRARY_PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "DENO_DIR", "JAVA_HOME"],
  ...["GOPATH", "GOROOT", "CARGO_HOME", "RUSTUP_HOME", "DEVELOPER_DIR", "SDKROOT"],
]);

/**
 * The `env` option for a command that the user did not write. It removes every inherited variable
 * that is not in `ALLOWED`.
 */
export function onlyAllowedVariables(): Record<string, undefined> {
  // Compare in upper case, because Windows calls PATH `Path`.
  const others = Object.keys(Deno.env.toObject()).filter((name) =>
    !ALLOWED.has(name.toUpperCase())
  );
  return Object.fromEntries(others.map((name) => [name, undefined]));
}

/** An environment after `changes`, in which `undefined` removes a variable. */
export function withChanges(
  inherited: Record<string, string>,
  changes: Record<string, string | undefined>,
  os: typeof Deno.build.os = Deno.build.os,
): Record<string, string> {
  const variables = new Map<string, [string, string]>();
  for (const [name, value] of [inherited, changes].flatMap((env) => Object.entries(env))) {
    // To Windows, names that differ only in case are one variable.
    const key = os === "windows" ? name.toUpperCase() : name;
    if (value === undefined) variables.delete(key);
    else variables.set(key, [name, value]);
  }
  return Object.fromEntries(variables.values());
}
