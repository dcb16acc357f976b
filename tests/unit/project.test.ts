import { assertEquals } from "@std/assert";
import { generated } from "../../docs/generate.ts";
import { repoPath } from "../support/project.ts";

Deno.test("the generated docs are up to date (deno task generate)", () => {
  for (const [url, text] of generated()) {
    assertEquals(Deno.readTextFileSync(url), text);
  }
});

Deno.test("the source has no import cycle", async () => {
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["info", "--json", repoPath("main.ts")],
  }).output();
  const imports = new Map<string, string[]>();
  for (
    const { specifier, dependencies = [] } of JSON.parse(new TextDecoder().decode(stdout)).modules
  ) {
    type Edge = Record<"code" | "type", { specifier: string } | undefined>;
    imports.set(specifier, dependencies.map(({ code, type }: Edge) => (code ?? type)?.specifier));
  }
  // Whatever is left, once files that import nothing left are taken away, is in or above a cycle.
  for (let size = Infinity; imports.size < size;) {
    size = imports.size;
    for (const [file, targets] of imports) {
      if (!targets.some((target) => imports.has(target))) imports.delete(file);
    }
  }
  assertEquals([...imports.keys()], []);
});
