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

/** Runs a program to its end. Nothing that it started outlives the call, or us. */
export async function runProcess(program: Program, options: ProcessOptions): Promise<Exited> {
  const { signal, onStdoutLine, onStderrLine } = options;
  const { child, end } = await start(program, options);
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

/** Starts a program, and gives the means to end it along with its descendants. */
async function start(
  program: Program,
  options: ProcessOptions,
): Promise<{ child: Deno.ChildProcess; end(): Promise<void> }> {
  const { Watcher } = await import("./watcher.ts");
  options.signal.throwIfAborted();
  if (IS_WINDOWS) {
    const child = spawn(program, options);
    let running = true;
    child.status.then(() => running = false);
    return { child, end: () => running ? taskkill(child.pid) : Promise.resolve() };
  }
  // The watcher comes first, so that the program is never without one.
  const watcher = new Watcher();
  try {
    const child = spawn(program, { ...options, env: { ...options.env, [watcher.mark]: "1" } });
    watcher.watch(child.pid);
    return { child, end: () => watcher.end() };
  } catch (error) {
    await watcher.end();
    throw error;
  }
}

function spawn(program: Program, options: ProcessOptions): Deno.ChildProcess {
  const env = Object.entries({ ...Deno.env.toObject(), ...options.env })
    .filter((entry): entry is [string, string] => entry[1] !== undefined);
  return new Deno.Command(program.file, {
    args: program.args,
    windowsRawArguments: program.rawArguments,
    cwd: options.cwd,
    clearEnv: true,
    env: Object.fromEntries(env),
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

async function feed(stdin: WritableStream<Uint8Array>, text: string): Promise<void> {
  const writer = stdin.getWriter();
  try {
    await writer.write(encode(text));
    await writer.close();
  } catch {
    // A program may exit without reading its input. Its exit code decides.
  }
}

async function taskkill(pid: number): Promise<void> {
  try {
    await new Deno.Command("taskkill", { args: ["/pid", `${pid}`, "/t", "/f"] }).output();
  } catch {
    // Windows offers no other way to end a tree.
  }
}
