import type { EvalRunRecord } from "../../evals/record.ts";
import { Snapshots } from "../../store/snapshots.ts";
import { unwritable } from "../../support/files.ts";
import { displayPath } from "../../support/paths.ts";
import { listed } from "../../support/text.ts";
import type { Plan } from "../planning/plan.ts";

type Version = Pick<EvalRunRecord, "skillHash" | "versionHash">;

const hashesOf = (versions: Version[]): string[] =>
  versions.flatMap(({ skillHash, versionHash }) => [skillHash ?? [], versionHash ?? []].flat());

/**
 * Takes out of git the snapshots of these versions that hold a file that git
 * ignores. Where one does, others will, so the skill's whole history is then checked.
 */
export async function mendSnapshots(
  { session, member, history }: Plan,
  versions: Version[],
): Promise<void> {
  if (session.settings.record === false) return;
  const snapshots = new Snapshots(session.project);
  const hashes = new Set(hashesOf(versions));
  const ignored = new Set<string>();
  try {
    for (const hash of hashes) {
      const paths = await snapshots.withdraw(hash, member.dir);
      if (paths.length === 0) continue;
      for (const path of paths) ignored.add(displayPath(path));
      for (const other of hashesOf(history.runs)) hashes.add(other);
    }
  } catch (error) {
    session.say("warning", unwritable(session.project.snapshotsDir, error).message);
  }
  if (ignored.size === 0) return;
  session.say(
    "warning",
    `Snapshots of ${member.name} held ${listed([...ignored], 3)}, which git ignores. ` +
      "They now stay on this machine. Commit their removal, and replace any key that was pushed.",
  );
}
