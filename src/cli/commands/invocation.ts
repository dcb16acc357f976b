import type { Project } from "../../store/project.ts";
import type { Config } from "../config.ts";
import type { Flags } from "../flags.ts";

/** What a command is called with. */
export interface Invocation {
  project: Project;
  config: Config;
  operands: string[];
  flags: Flags;
}
