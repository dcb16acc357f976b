// Finding the skills that changed, among few and among many.
import { cli, skilltrack } from "./contenders.ts";
import { measure, report } from "./measure.ts";
import { repositoryOf } from "./projects.ts";

export async function repository() {
  for (const skills of [30, 300]) {
    using project = await repositoryOf(skills, 20);
    report(
      `2 of ${skills} skills changed, with \`--dry-run\``,
      await measure(project, [
        {
          name: "floor: `git diff`, then `--version`",
          command: [
            "sh",
            "-c",
            'git diff --name-only main && "$@"',
            "sh",
            ...skilltrack("--version"),
          ],
        },
        cli("`eval --changed main`", "eval", "--changed", "main", "--dry-run"),
        cli("`eval`, with the two named", "eval", "skill-0", "skill-1", "--dry-run"),
        cli("`eval --all`", "eval", "--all", "--dry-run"),
      ], 7),
    );
  }
}
