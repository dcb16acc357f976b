import type { Fixture } from "./fixture.ts";

const folder = new URL("clis/", import.meta.url);

/** The fixtures in clis/ that are named, or all of them if none is. */
export function loadFixtures(names: string[]): Promise<Fixture[]> {
  const files = names.length > 0
    ? names.map((name) => `${name}.ts`)
    : [...Deno.readDirSync(folder)].map(({ name }) => name).sort();
  return Promise.all(files.map(async (file) => (await import(`${folder}${file}`)).fixture));
}
