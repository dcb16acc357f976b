import type { Flags } from "../flags.ts";
import type { Project } from "../../store/project.ts";

/** What a command is called with. */
export interface Invocation {
  project: Project;
  operands: string[];
  flags: Flags;
}
