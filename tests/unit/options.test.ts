import { assert, assertEquals, assertThrows } from "@std/assert";
import { parseArgs } from "@std/cli/parse-args";
import { type Config, optionsOf } from "../../src/cli/config.ts";
import { bindValues, flagsIn, PARSE_OPTIONS, spellingOf } from "../../src/cli/flags.ts";
import {
  type Caller,
  convergenceFor,
  type Flags,
  optionNames,
  OPTIONS,
  withDefaults,
} from "../../src/engine/options.ts";
import { repoPath } from "../support/project.ts";

const parsed = (command: Caller, ...args: string[]) =>
  flagsIn(parseArgs(bindValues(args), PARSE_OPTIONS), command);

const configOf = (settings: Flags): Config => ({ providers: [], eval: settings });

function sourceIn(dir: string): string {
  return [...Deno.readDirSync(dir)].map(({ name, isDirectory }) =>
    isDirectory ? sourceIn(`${dir}/${name}`) : Deno.readTextFileSync(`${dir}/${name}`)
  ).join("\n");
}

Deno.test("no option parses and then does nothing", () => {
  const table = Deno.readTextFileSync(repoPath("src/engine/options.ts"));
  const source = sourceIn(repoPath("src")).replace(table, "").replace(/\/\*[^]*?\*\/|\/\/ .*/g, "");
  const unread = optionNames(({ chooses }) => !chooses).filter((name) =>
    !new RegExp(`\\.${name}\\b|[{,]\\s+${name}( = \\w+)?(,|\\s+})`).test(source)
  );
  assertEquals(unread, []);
});

Deno.test("every flag arrives under its option's name, and only where it is taken", () => {
  const samples = ["2", "0.5", "1/2", "m=1,2", "ollama", "claude", "always"];
  for (const name of optionNames(({ commands }) => commands.length > 0)) {
    const { commands: [command], value, default: fallback } = OPTIONS[name];
    const flag = `--${spellingOf(name)}`;
    const results = (value ? samples.map((sample) => [flag, sample]) : [[flag]]).flatMap((args) => {
      try {
        return [parsed(command, ...args)];
      } catch {
        return [];
      }
    });
    assertEquals(Object.keys(results[0]), [name]);
    if (!value) assertEquals(results[0][name], fallback !== true);
    assert(name in optionsOf(configOf({}), results[0]));
    if (!OPTIONS[name].commands.includes("trust")) {
      assertThrows(() => parsed("trust", flag, ...value ? ["1"] : []), Error, "does not take");
    }
  }
});

Deno.test("a flag beats the config, and the config beats the default", () => {
  const settings = withDefaults(optionsOf(configOf({ repeat: 2, timeout: 9 }), { repeat: 3 }));
  assertEquals([settings.repeat, settings.timeout, settings.concurrency], [3, 9, 4]);
  assertEquals([settings.record, settings.tools, settings.isolate], [true, true, true]);
});

Deno.test("for convergence, a suite comes between the flags and the config", () => {
  const options = optionsOf(configOf({ windowSize: 9, minRuns: 1, threshold: 0.5 }), {
    minRuns: 4,
  });
  assertEquals(
    convergenceFor(withDefaults(options), { windowSize: 7, minRuns: 2 }),
    { windowSize: 7, minRuns: 4, threshold: 0.5 },
  );
});

Deno.test("a model that is named twice counts once, and only eval takes several", () => {
  const named = (command: Caller, models: string) =>
    parsed(command, ...[...models].flatMap((model) => ["--model", model]));
  const table: [Caller, string, Flags][] = [
    ["eval", "", {}],
    ["eval", "a", { model: "a" }],
    ["eval", "aa", { model: "a" }],
    ["eval", "ba", { model: "b", models: ["b", "a"] }],
    ["eval", "babca", { model: "b", models: ["b", "a", "c"] }],
    ["accept", "a", { model: "a" }],
    ["accept", "aa", { model: "a" }],
  ];
  for (const [command, models, flags] of table) assertEquals(named(command, models), flags, models);
  assertThrows(() => named("accept", "aba"), Error, "accept takes one --model");
  assertThrows(() => parsed("eval", "--model", "a", "--model"), Error, "needs a value");
});
