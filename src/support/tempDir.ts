// Beside each folder lies a lock file, which its owner holds until it is done or dies.
// An empty lock file claims nothing: its folder is just being made, or is kept.
import { writeAll } from "./files.ts";
import { dirname, join } from "./paths.ts";

const PREFIX = "skilltrack-";
const SUFFIX = ".in-use";
const LOCK_NAME = /^skilltrack-\w+\.in-use$/;

/** Once in a process is enough. The locks, not this, keep evaluations apart. */
const swept = new Set<string>();

/** Lends `use` an empty folder that is gone afterwards, unless it calls `keep`. */
export async function withTempDir<T>(
  use: (dir: string, keep: () => void) => Promise<T>,
): Promise<T> {
  const dir = Deno.realPathSync(Deno.makeTempDirSync({ prefix: PREFIX }));
  const lock = Deno.openSync(dir + SUFFIX, { write: true, createNew: true, mode: 0o600 });
  let kept = false;
  try {
    claim(lock);
    await sweep(dirname(dir), lock.statSync().uid);
    return await use(dir, () => {
      kept = true;
      lock.truncateSync();
    });
  } finally {
    // A folder that cannot be removed must not cost a result that was paid for.
    await (kept ? Deno.remove(dir + SUFFIX) : removeWithLock(dir)).catch(() => {});
    lock.close();
  }
}

function claim(lock: Deno.FsFile): void {
  try {
    lock.lockSync(true);
    writeAll(lock, "skilltrack removes the folder of this name once this file is unlocked.\n");
  } catch {
    // Without file locks the folder still works, but is never swept.
  }
}

/** Removes the folders that this user's killed runs left in `parent`. */
async function sweep(parent: string, uid: number | null): Promise<void> {
  if (swept.has(parent)) return;
  swept.add(parent);
  const entries = await Array.fromAsync(Deno.readDir(parent)).catch(() => []);
  for (const { name, isFile } of entries) {
    if (!isFile || !LOCK_NAME.test(name)) continue;
    // Another run may be sweeping too.
    await removeIfStale(join(parent, name.slice(0, -SUFFIX.length)), uid).catch(() => {});
  }
}

async function removeIfStale(dir: string, uid: number | null): Promise<void> {
  if (Deno.lstatSync(dir + SUFFIX).uid !== uid) return;
  const lock = Deno.openSync(dir + SUFFIX, { write: true });
  try {
    if (lock.tryLockSync(true) && lock.statSync().size > 0) await removeWithLock(dir);
  } finally {
    lock.close();
  }
}

/** The lock file goes last, so that a later run can finish what this one could not. */
async function removeWithLock(dir: string): Promise<void> {
  try {
    await Deno.remove(dir, { recursive: true });
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) {
      makeWritable(dir);
      await Deno.remove(dir, { recursive: true });
    }
  }
  Deno.removeSync(dir + SUFFIX);
}

/** Never follows a symlink, which may lead out of the folder. */
function makeWritable(path: string): void {
  if (!Deno.lstatSync(path).isDirectory) return;
  Deno.chmodSync(path, 0o700);
  for (const { name } of Deno.readDirSync(path)) makeWritable(join(path, name));
}
