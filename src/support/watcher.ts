import { encode } from "./files.ts";
import { WATCHER_SCRIPT } from "./watcherScript.ts";

/** Pids cannot come full circle in so short a call, so its descendants have the next ones. */
const BRIEF_MS = 1_000;
/** With more new pids than this to look at, the watcher's search is as fast. */
const FEW_PIDS = 500;

/** A process that ends one program and its descendants, when told to or when we die. */
export class Watcher {
  /** The variable to set for the program. A name of its own survives a nested run. */
  readonly mark = `SKILLTRACK_CALL_${crypto.randomUUID().replaceAll("-", "")}`;
  readonly #started = performance.now();
  readonly #shell = new Deno.Command("/bin/sh", {
    args: ["-c", WATCHER_SCRIPT, "skilltrack-watcher", this.mark],
    cwd: "/",
    clearEnv: true,
    env: { PATH: `/usr/bin:/bin:${Deno.env.get("PATH") ?? ""}` },
    stdin: "piped",
    stdout: "null",
    stderr: "null",
    // A signal to our whole group must not reach it.
    detached: true,
  }).spawn();
  readonly #pipe = this.#shell.stdin.getWriter();
  #pid?: number;

  /** Names the program, which must lead a session of its own. */
  watch(pid: number): void {
    this.#pid = pid;
    this.#pipe.write(encode(`${pid}\n`)).catch(() => {});
  }

  /** Resolves once everything that the program left has been sent SIGKILL. */
  async end(): Promise<void> {
    const pid = this.#pid;
    const idle = pid === undefined || this.#leftNothing(pid);
    if (idle) attempt(() => this.#shell.kill("SIGKILL"));
    await this.#pipe.close().catch(() => {});
    const { success } = await this.#shell.status;
    // The watcher was killed, or lacks a tool. The program's group can still be ended.
    if (!idle && !success) attempt(() => Deno.kill(-pid, "SIGKILL"));
  }

  /** A short cut on Linux, since a search of all processes costs more than a quick command. */
  #leftNothing(root: number): boolean {
    if (performance.now() - this.#started > BRIEF_MS) return false;
    for (let pid = root;;) {
      // Read again after each pass, as a process may have forked and exited meanwhile.
      const last = Number(readProc("sys/kernel/ns_last_pid"));
      if (!(last >= root && last <= root + FEW_PIDS)) return false;
      if (pid > last) return true;
      for (; pid <= last; pid++) if (this.#mayBeOurs(pid, root)) return false;
    }
  }

  #mayBeOurs(pid: number, root: number): boolean {
    const stat = readProc(`${pid}/stat`);
    if (stat === undefined) return false;
    const [state, , , leader] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const session = Number(leader);
    if (state === "Z" || session < root) return false;
    if (session === root) return true;
    const environment = readProc(`${pid}/environ`);
    // It reads as empty in the middle of an exec. Then the session's leader speaks for it.
    const variables = environment === ""
      ? readProc(`${session}/environ`) || this.mark
      : environment;
    return variables?.includes(this.mark) ?? false;
  }
}

function readProc(path: string): string | undefined {
  return attempt(() => Deno.readTextFileSync(`/proc/${path}`));
}

/** A process may be gone at any moment. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
