// A temporary copy of the example skill, evaluated on a real model through the CLI.
import { type Outcome, Project, repoPath } from "../support/project.ts";
import type { ModelServer } from "./server.ts";

export const EXAMPLE = "commit-message";

/** Far more than a commit message needs. It ends an answer that has fallen into a loop. */
const MAX_TOKENS = 300;
const MOST_RESUMES = 5;

export class ExampleProject extends Project {
  constructor(readonly server: ModelServer) {
    super();
    this.remove("skills");
    this.useSkill(`examples/${EXAMPLE}/SKILL.md`);
    const suite = Deno.readTextFileSync(repoPath(`examples/${EXAMPLE}/evals/evals.json`));
    this.write(`skills/${EXAMPLE}/evals/evals.json`, suite);
  }

  /** Makes a file of this repository the skill's text. */
  useSkill(path: string) {
    this.write(`skills/${EXAMPLE}/SKILL.md`, Deno.readTextFileSync(repoPath(path)));
  }

  /** Evaluates the skill. If an answer was cut off, it resumes as a user would, and says so. */
  async evaluate(...flags: string[]): Promise<Outcome> {
    const args = ["eval", EXAMPLE, ...this.server.flags, "--max-tokens", `${MAX_TOKENS}`, ...flags];
    let outcome = await this.run(...args);
    for (let i = 0; i < MOST_RESUMES && outcome.output.includes("cut off"); i++) {
      console.error(`An answer was cut off, and the run exited ${outcome.code}. Resuming it.`);
      outcome = await this.run(...args, "--resume");
    }
    return outcome;
  }
}
