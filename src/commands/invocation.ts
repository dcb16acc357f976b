import type { Flags } from "../flags.ts";
import type { Project } from "../project/project.ts";

/** What a command is called with. */
export interface Invocation {
  project: Project;
  operands: string[];
  flags: Flags;
}
