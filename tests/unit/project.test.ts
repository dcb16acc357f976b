import { assert, assertEquals } from "@std/assert";
import { generated } from "../../docs/generate.ts";
import { repoPath } from "../support/project.ts";

Deno.test("the generated docs are up to date (deno task generate)", () => {
  for (const [url, text] of generated()) {
    assertEquals(Deno.readTextFileSync(url), text);
  }
});

/** Imports go only down this list. */
const LAYERS = [
  "main.ts",
  "src/mod.ts",
  "src/cli/",
  "src/reports/",
  "src/engine/",
  "src/store/",
  "src/runner/",
  "src/grading/",
  "src/importers/",
  "src/suites/",
  "src/checks/",
  "src/agents/",
  "src/skills/",
  "src/verdict/",
  "src/evals/",
  "src/support/",
];

/** Each file of the source, with the files that it imports, for their types too. */
async function importsInSource() {
  const imports = new Map<string, string[]>();
  const root = new URL("../../", import.meta.url).href;
  const own = (urls: string[]) =>
    urls.filter((url) => url?.startsWith(root) && !/\.(d\.ts|json)$/.test(url))
      .map((url) => url.slice(root.length));
  for (const entry of LAYERS.slice(0, 2)) {
    const args = ["info", "--json", repoPath(entry)];
    const { stdout } = await new Deno.Command(Deno.execPath(), { args }).output();
    const { modules } = JSON.parse(new TextDecoder().decode(stdout));
    for (const { specifier, dependencies = [] } of modules) {
      type Edge = Record<"code" | "type", { specifier: string } | undefined>;
      const targets = dependencies.map(({ code, type }: Edge) => (code ?? type)?.specifier);
      for (const file of own([specifier])) imports.set(file, own(targets));
    }
  }
  assert(imports.size > 100);
  return imports;
}
const SOURCE = await importsInSource();

Deno.test("no import goes up the layout", () => {
  const layerOf = (file: string) => LAYERS.findIndex((layer) => file.startsWith(layer));
  const wrong = [...SOURCE].flatMap(([file, targets]) =>
    targets.filter((target) => layerOf(file) < 0 || layerOf(target) < layerOf(file))
      .map((target) => `${file} imports ${target}`)
  );
  assertEquals(wrong, []);
});

Deno.test("only cli/ and reports/ print, ask or catch signals, and only main.ts exits", () => {
  const using = (pattern: RegExp) =>
    [...SOURCE.keys()].filter((file) =>
      pattern.test(Deno.readTextFileSync(repoPath(file)).replace(/\/\*[^]*?\*\/|\/\/ .*/g, ""))
    );
  const talking = using(
    /\bconsole\b|\b(Deno|process)\.(std(in|out|err)|addSignalListener)|(?<![.\w])(alert|confirm|prompt)\(|"inherit"/,
  );
  assert(talking.includes("src/reports/screen.ts"));
  assertEquals(talking.filter((file) => !/^src\/(cli|reports)\//.test(file)), []);
  assertEquals(using(/\bDeno\.exit\b/), ["main.ts"]);
});

Deno.test("the source has no import cycle", () => {
  const imports = new Map(SOURCE);
  // Whatever is left, once files that import nothing left are taken away, is in or above a cycle.
  for (let size = Infinity; imports.size < size;) {
    size = imports.size;
    for (const [file, targets] of imports) {
      if (!targets.some((target) => imports.has(target))) imports.delete(file);
    }
  }
  assertEquals([...imports.keys()], []);
});
