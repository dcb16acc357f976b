// The manual: its links lead somewhere, and its guides work as they are written.
import { assert, assertEquals } from "@std/assert";
import { dirname } from "@std/path/dirname";
import { join } from "@std/path/join";
import MarkdownIt from "markdown-it";
import { CLI, Project, repoPath } from "../support/project.ts";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...[...Deno.readDirSync(repoPath("docs"))].map(({ name }) => `docs/${name}`),
].filter((path) => path.endsWith(".md")).map(repoPath);

const tokensOf = (page: string) => new MarkdownIt().parse(Deno.readTextFileSync(page), {});

/** The files and anchors that a page links to, less those on the web. */
const linksOf = (page: string) =>
  tokensOf(page).flatMap(({ children }) => children ?? [])
    .filter(({ type }) => type === "link_open")
    .map((link) => String(link.attrGet("href")))
    .filter((href) => !URL.canParse(href))
    .map((href) => href.split("#"))
    .map(([path, anchor]) => ({ file: path ? join(dirname(page), path) : page, anchor }));

/** The anchors that GitHub makes of a page's headings. */
const anchorsOf = (page: string) =>
  tokensOf(page).filter((_, i, all) => all[i - 1]?.type === "heading_open")
    .map(({ content }) => content.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));

Deno.test("every link in the manual leads to a file and a heading", () => {
  const broken = PAGES.flatMap((page) =>
    linksOf(page).filter(({ file, anchor }) => {
      Deno.statSync(file);
      return anchor && !anchorsOf(file).includes(anchor);
    }).map(({ file, anchor }) => `${page}: ${file}#${anchor}`)
  );
  assertEquals(broken, []);
});

Deno.test("the README links to every page", () => {
  const [readme, ...others] = PAGES;
  const linked = linksOf(readme).map(({ file }) => file);
  assertEquals(others.filter((page) => !linked.includes(page)), []);
});

/** Each `sh` block of a guide, and each command of a `console` block with the output shown. */
const stepsOf = (page: string) =>
  tokensOf(repoPath(page)).flatMap(({ info, content }) => {
    if (info === "sh") return [{ script: content, shown: "" }];
    if (info !== "console") return [];
    return content.split(/^\$ /m).slice(1).map((step) => {
      const [script, ...output] = step.split("\n");
      return { script, shown: output.join("\n") };
    });
  });

Deno.test("the guides run from an empty folder, and print what they show", async () => {
  using project = new Project(0);
  for (const name of ["skills", ".agenthood"]) {
    Deno.removeSync(project.path(name), { recursive: true });
  }
  const prelude = `set -e; skilltrack() { ${CLI.map((word) => `'${word}'`).join(" ")} "$@"; }`;
  const squeezed = (text: string) => text.replace(/\s+/g, " ").trim();
  const steps = ["docs/first-verdict.md", "docs/edit-loop.md"].flatMap(stepsOf);
  assert(steps.some(({ shown }) => shown.includes("BLAME:")));
  for (const { script, shown } of steps) {
    const outcome = await project.shell(`${prelude}\n${script}`);
    outcome.exits(shown.includes("REGRESSION:") ? 1 : 0);
    for (const part of shown.split("…")) {
      assert(
        squeezed(outcome.stdout).includes(squeezed(part)),
        `${script}\ndoes not print\n${part}\nbut\n${outcome.stdout}`,
      );
    }
  }
});
