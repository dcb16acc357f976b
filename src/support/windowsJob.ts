// A Windows job object ends a whole tree of processes. Deno has no API for that, and taskkill
// misses a child whose parent has exited. This module opens a DLL as it loads, so import it only on
// Windows.
const { symbols: kernel } = Deno.dlopen("kernel32.dll", {
  CreateJobObjectW: { parameters: ["pointer", "pointer"], result: "pointer" },
  SetInformationJobObject: { parameters: ["pointer", "i32", "buffer", "u32"], result: "i32" },
  OpenProcess: { parameters: ["u32", "i32", "u32"], result: "pointer" },
  AssignProcessToJobObject: { parameters: ["pointer", "pointer"], result: "i32" },
  CloseHandle: { parameters: ["pointer"], result: "i32" },
});

/**
 * The id, the size and the offset of the flags of Windows' JOBOBJECT_EXTENDED_LIMIT_INFORMATION
 * (64-bit).
 */
const EXTENDED_LIMITS = { kind: 9, bytes: 144, flagsAt: 16 };
const KILL_ON_JOB_CLOSE = 0x2000;
const PROCESS_TERMINATE = 0x1;
const PROCESS_SET_QUOTA = 0x100;

/**
 * Holds one program and its descendants. Windows ends them all on `end()`, or when skilltrack dies.
 */
export class WindowsJob {
  readonly #job = kernel.CreateJobObjectW(null, null);

  constructor() {
    const { kind, bytes, flagsAt } = EXTENDED_LIMITS;
    const limits = new Uint8Array(bytes);
    new DataView(limits.buffer).setUint32(flagsAt, KILL_ON_JOB_CLOSE, true);
    if (!this.#job || !kernel.SetInformationJobObject(this.#job, kind, limits, bytes)) {
      throw new Error("Windows gave no job object to run it in");
    }
  }

  /**
   * Adds the program to the job. Call it right after the spawn: children started before this are
   * missed.
   */
  watch(pid: number): void {
    const process = kernel.OpenProcess(PROCESS_TERMINATE | PROCESS_SET_QUOTA, 0, pid);
    // Either call fails if the program has already exited.
    if (!process) return;
    kernel.AssignProcessToJobObject(this.#job, process);
    kernel.CloseHandle(process);
  }

  end(): void {
    kernel.CloseHandle(this.#job);
  }
}
