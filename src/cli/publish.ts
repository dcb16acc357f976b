import type { NotRun, Result } from "../engine/result.ts";
import { inertJson } from "../reports/text/inert.ts";
import { type Line, paragraphs, toned } from "../reports/text/layout.ts";
import { printJson, stderr, stdout } from "../reports/screen.ts";
import { resultLines, summaryLines } from "../reports/formats/terminal.ts";
import { EXIT, mostSerious, reasonOf } from "../support/errors.ts";
import type { Invocation } from "./commands/invocation.ts";

/** Results as a command shows them on stdout, if it has a way of its own. */
interface View {
  json(): object;
  lines(): Line[];
}

/** Gives results in every format that was asked for, and returns the exit code. */
export async function publish(
  results: Result[],
  { project, flags }: Pick<Invocation, "project" | "flags">,
  { skipped, withoutSuite, change }: NotRun = { skipped: [], withoutSuite: [] },
  view?: View,
): Promise<number> {
  const withConvergence = flags.convergence ?? false;
  const codes = [...results.map(({ exitCode }) => exitCode), ...skipped.map(() => EXIT.badInput)];
  const inActions = Deno.env.get("GITHUB_ACTIONS") === "true";

  /** One output that fails must neither lose the others nor hide a regression. */
  async function attempt(what: string, write: () => void | Promise<void>): Promise<void> {
    try {
      await write();
    } catch (error) {
      stderr.say(
        "error",
        `Cannot write ${what}: ${reasonOf(error)}. Check the path and the space left.`,
      );
      codes.push(EXIT.noVerdict);
    }
  }
  async function save(
    path: string | undefined,
    render: () => Promise<string>,
    append = false,
  ): Promise<void> {
    if (path) {
      await attempt(path, async () => Deno.writeTextFileSync(path, await render(), { append }));
    }
  }

  const markdown = async (): Promise<string> =>
    (await import("../reports/formats/markdown.ts")).markdownOf(
      results,
      { skipped, withoutSuite, change },
      withConvergence,
    );
  await save(flags.markdown, markdown);
  await save(inActions ? Deno.env.get("GITHUB_STEP_SUMMARY") : undefined, markdown, true);
  await save(
    flags.junit,
    async () => (await import("../reports/formats/junit.ts")).junitOf(results, skipped),
  );
  await save(
    flags.benchmark,
    async () =>
      `${inertJson((await import("../reports/formats/json.ts")).benchmarkJson(results[0]))}\n`,
  );

  await attempt("the results", async () => {
    // The runner reads both streams, and --json needs stdout to itself.
    if (inActions) {
      (flags.json ? stderr : stdout).write(
        (await import("../reports/formats/github.ts")).annotationsOf(
          results,
          skipped,
          project.root,
        ),
      );
    }
    if (view && flags.json) return printJson({ ...view.json(), exitCode: mostSerious(codes) });
    if (flags.json) {
      const documents = results.map((await import("../reports/formats/json.ts")).resultJson);
      const exitCode = mostSerious(codes);
      return printJson(
        flags.all
          ? { results: documents, refused: skipped, withoutSuite, change, exitCode }
          : { ...documents[0], exitCode },
      );
    }
    const { columns } = stdout;
    const count = results.length + skipped.length;
    const heading = ({ record }: Result): Line[] =>
      flags.all ? [toned("strong", `== ${record.member}`)] : [];
    stdout.print([
      ...stdout.isTerminal ? [""] : [],
      ...view?.lines() ?? paragraphs([
        change
          ? (await import("../reports/commands/change.ts")).changeLines(
            change,
            withoutSuite,
            count,
            columns,
          )
          : [],
        ...results.map((result) => [
          ...heading(result),
          ...resultLines(result, withConvergence, columns),
        ]),
        flags.all && count > 0 ? summaryLines(results, skipped, columns) : [],
      ]),
    ]);
  });
  return mostSerious(codes);
}
