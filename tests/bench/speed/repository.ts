// Finding the skills that changed, among few and among many.
import { cli, skilltrack } from "./contenders.ts";
import { measure, report } from "./measure.ts";
import { EDITED, repositoryOf } from "./projects.ts";
import { standIn } from "./standIn.ts";

export async function repository() {
  await using server = standIn();
  for (const skills of [30, 300]) {
    using project = await repositoryOf(
      skills,
      20,
      async (project) => (await project.run("eval", ...EDITED, ...server.flags())).exits(0),
    );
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
        cli("`eval`, with the two named", "eval", ...EDITED, "--dry-run"),
        cli("`eval --all`", "eval", "--all", "--dry-run"),
      ], 7),
    );
  }
}
