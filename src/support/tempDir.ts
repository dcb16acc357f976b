// Temporary folders that are cleaned up even after a crash. Beside each folder is a lock file,
// which the owning process holds until it finishes or dies. A later run removes every folder whose
// lock is free. It skips those whose lock file is empty: they are still being created, or are meant
// to be kept.
import { writeAll } from "./files.ts";
import { dirname, join } from "./paths.ts";

const PREFIX = "skilltrack-";
const SUFFIX = ".in-use";
const LOCK_NAME = /^skilltrack-\w+\.in-use$/;

/** The parent folders that this process has already cleaned up. Once for each process is enough. */
const swept = new Set<string>();

/**
 * Calls `use` with an empty folder, and removes the folder afterwards unless `use` calls `keep`.
 */
export async function withTempDir<T>(
  use: (dir: string, keep: () => void) => Promise<T>,
): Promise<T> {
  const dir = Deno.realPathSync(Deno.makeTempDirSync({ prefix: PREFIX }));
  const lock = Deno.openSync(dir + SUFFIX, { write: true, createNew: true, mode: 0o600 });
  let kept = false;
  try {
    claim(lock);
    await removeStaleDirs(dirname(dir), lock.statSync().uid);
    return await use(dir, () => {
      kept = true;
      lock.truncateSync();
    });
  } finally {
    // Ignore a failure to clean up. Throwing here would lose a result that the user has paid for.
    await (kept ? Deno.remove(dir + SUFFIX) : removeWithLock(dir)).catch(() => {});
    lock.close();
  }
}

function claim(lock: Deno.FsFile): void {
  try {
    lock.lockSync(true);
    writeAll(lock, "skilltrack removes the folder of this name once this file is unlocked.\n");
  } catch {
    // If the file system has no locks, the folder still works, but is not cleaned up after a crash.
  }
}

/** Removes the folders that this user's killed runs left in `parent`. */
async function removeStaleDirs(parent: string, uid: number | null): Promise<void> {
  if (swept.has(parent)) return;
  swept.add(parent);
  const entries = await Array.fromAsync(Deno.readDir(parent)).catch(() => []);
  for (const { name, isFile } of entries) {
    if (!isFile || !LOCK_NAME.test(name)) continue;
    // Ignore errors, since another run may be removing the same folder.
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

/**
 * Removes a folder and then its lock file. If that fails halfway, the lock file lets a later run
 * finish.
 */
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

/** Makes a tree of folders writable. It follows no symlink, since one may lead out of the tree. */
function makeWritable(path: string): void {
  if (!Deno.lstatSync(path).isDirectory) return;
  Deno.chmodSync(path, 0o700);
  for (const { name } of Deno.readDirSync(path)) makeWritable(join(path, name));
}
