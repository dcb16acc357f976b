import { statOf } from "../support/files.ts";
import { dirname, join } from "../support/paths.ts";

/** A project's root, and where it keeps things. */
export interface Project {
  /** With symlinks resolved. */
  root: string;
  inGit: boolean;
  /** The `.agenthood` folder. */
  home: string;
  configPath: string;
  baselinesDir: string;
  historyDir: string;
  snapshotsDir: string;
  runsDir: string;
}

/** The nearest folder upward that holds `.agenthood`, else `.git`, else this one. */
export function openProject(from: string = Deno.cwd()): Project {
  const cwd = Deno.realPathSync(from);
  const root = nearestWith(cwd, ".agenthood") ?? nearestWith(cwd, ".git") ?? cwd;
  const home = join(root, ".agenthood");
  const configPath = join(home, "config.json");
  return {
    root,
    inGit: nearestWith(root, ".git") !== undefined,
    home,
    configPath,
    baselinesDir: join(home, "baselines"),
    historyDir: join(home, "evals", "history"),
    snapshotsDir: join(home, "evals", "snapshots"),
    runsDir: join(home, "evals", "runs"),
  };
}

function nearestWith(dir: string, name: string): string | undefined {
  if (statOf(join(dir, name))) return dir;
  return dirname(dir) === dir ? undefined : nearestWith(dirname(dir), name);
}
