import { statOf } from "../support/files.ts";
import { dirname, join } from "../support/paths.ts";
import { type Config, readConfig } from "../cli/config.ts";

/** A project's root, its config, and where it keeps things. */
export interface Project {
  /** With symlinks resolved. */
  root: string;
  inGit: boolean;
  config: Config;
  /** The `.agenthood` folder. */
  home: string;
  configPath: string;
  baselinesDir: string;
  historyDir: string;
  snapshotsDir: string;
  runsDir: string;
}

/** The nearest folder upward that holds `.agenthood`, else `.git`, else this one. */
export function openProject(): Project {
  const cwd = Deno.realPathSync(Deno.cwd());
  const root = nearestWith(cwd, ".agenthood") ?? nearestWith(cwd, ".git") ?? cwd;
  const home = join(root, ".agenthood");
  const configPath = join(home, "config.json");
  return {
    root,
    inGit: nearestWith(root, ".git") !== undefined,
    config: readConfig(configPath),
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
