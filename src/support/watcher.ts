// On Linux and macOS, ends a program and its descendants, even if skilltrack itself is killed.

import { encode } from "./files.ts";

/**
 * Process ids cannot wrap around in this time, so a program that ran for less has descendants only
 * among the ids after its own.
 */
const BRIEF_MS = 1_000;
/**
 * With more new process ids than this, checking each is no faster than the watcher's full search.
 */
const FEW_PIDS = 500;

/**
 * A shell process that ends one program and its descendants, on request or when skilltrack dies.
 */
export class Watcher {
  /**
   * An environment variable that marks the program and its descendants. The name is unique, so a
   * nested run of skilltrack adds its own mark and does not overwrite this one.
   */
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
    // The watcher must survive a signal to skilltrack's process group, such as Ctrl-C.
    detached: true,
  }).spawn();
  readonly #pipe = this.#shell.stdin.getWriter();
  #pid?: number;

  /**
   * Tells the watcher the program's process id. The program must be the leader of its own session.
   */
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
    // If the watcher was killed or lacks a tool, at least end the program's process group.
    if (!idle && !success) attempt(() => Deno.kill(-pid, "SIGKILL"));
  }

  /**
   * Whether the program surely left no process running. This works only on Linux. It saves the
   * watcher's search of all processes, which takes longer than a quick command does.
   */
  #leftNothing(root: number): boolean {
    if (performance.now() - this.#started > BRIEF_MS) return false;
    for (let pid = root;;) {
      // Read the newest process id again after each pass: a process may have forked and exited
      // meanwhile.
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
    // A process's environment reads as empty during an exec. Use that of its session's leader then.
    // If that is empty too, assume that the process is ours.
    const variables = environment === ""
      ? readProc(`${session}/environ`) || this.mark
      : environment;
    return variables?.includes(this.mark) ?? false;
  }
}

function readProc(path: string): string | undefined {
  return attempt(() => Deno.readTextFileSync(`/proc/${path}`));
}

/** Ignores any error, because the process in question may exit at any moment. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/**
 * The watcher's script. It reads the program's process id, waits for its stdin to close, and then
 * ends the program and all its descendants. It is a shell script because it must outlive
 * skilltrack, and the machine may have no other runtime. `$1` is the name of the variable that
 * marks those processes.
 */
const WATCHER_SCRIPT = `
mark=$1
read -r root
read -r _

# Prints "pid parent leader start" for each process, and "pid" alone for each marked one.
list() {
  if [ -e /proc/self/stat ]; then
    grep -l "$mark=" /proc/[0-9]*/environ | cut -d/ -f3
    cat /proc/[0-9]*/stat | awk '{ pid = $1; if (sub(/.*[)] /, "")) print pid, $2, $4, $20 }'
  else
    ps -axEww -o pid= -o ppid= -o pgid= -o lstart= -o command= |
      awk -v mark="$mark" '{ print $1, $2, $3, $5 $6 $7; if (index($0, mark "=")) print $1 }'
  fi
}

# Prints "pid:start" for the program and its descendants. The start time exposes a reused pid.
ours() {
  list | awk -v root="$root" -v known="$known" '
    NF == 1 { own[$1] = 1; next }
    { parent[$1] = $2; leader[$1] = $3; id[$1] = $1 ":" $4 }
    index(" " known, " " id[$1] " ") { own[$1] = 1 }
    END {
      if (root && (known == "" || !(root in id))) own[root] = 1
      do {
        grew = 0
        for (pid in id) if (!(pid in own) && (parent[pid] in own || leader[pid] in own)) {
          own[pid] = grew = 1
        }
      } while (grew)
      for (pid in own) if (pid in id) print id[pid]
    }' | sort | tr '\\n' ' '
}

send() {
  for id in $known; do kill -s "$1" "\${id%:*}"; done
}

# List them first: after the program exits, a child without the mark cannot be traced to it.
known=
known=$(ours)
if [ -n "$root" ] && kill -s 0 "$root" && kill -s TERM -- "-$root"; then
  # Give the program time to finish a write, such as saving a refreshed login.
  tries=15
  while [ $((tries -= 1)) -ge 0 ] && kill -s 0 -- "-$root"; do sleep 0.05; done
fi

# A stopped process cannot fork, so stop them until the list no longer changes. The tries are
# limited, since we may lack permission to stop some.
tries=20
before=none
while [ $((tries -= 1)) -ge 0 ]; do
  known=$(ours)
  [ "$known" = "$before" ] && break
  send STOP
  before=$known
done
send KILL

# Fail if the search cannot have worked.
[ -n "$(list)" ]
`;
