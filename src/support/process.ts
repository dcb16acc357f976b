import { withChanges } from "./environment.ts";
import { IS_WINDOWS } from "./paths.ts";
import { gitShell, type Program } from "./shell.ts";
import { feed, readLines, readReply, readTail } from "./streams.ts";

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

/** Runs a program to its end. Nothing that it started outlives the call, or us. */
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
    await briefly(Promise.allSettled([output, fed, child.status]));
    // A process that got away may hold the pipes open for ever.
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

async function startWatched(program: Program, options: ProcessOptions): Promise<Started> {
  const { Watcher } = await import("./watcher.ts");
  options.signal.throwIfAborted();
  // The watcher comes first, so that the program is never without one.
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

/** Deno itself quotes the arguments of a `.cmd` shim for cmd.exe, and refuses a line break. */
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
    // A session of its own, by which the watcher knows its descendants.
    detached: !IS_WINDOWS,
  }).spawn();
}

async function* chunksOf(
  reader: ReadableStreamDefaultReader<Uint8Array>,
): AsyncIterable<Uint8Array> {
  for (let read; !(read = await reader.read()).done;) yield read.value;
}

/** Waits half a second at most, in steps, so that a busy event loop still gets turns to read. */
async function briefly(work: Promise<unknown>): Promise<void> {
  const late = Promise.withResolvers<void>();
  let steps = 0;
  const timer = setInterval(() => ++steps === 20 && late.resolve(), 25);
  await Promise.race([work, late.promise]);
  clearInterval(timer);
}
