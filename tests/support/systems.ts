// What differs between the systems that the tests run on.
import { gitShell } from "../../src/support/shell.ts";
import { dirname, IS_WINDOWS, join } from "../../src/support/paths.ts";

type Test = typeof Deno.test.ignore;

/** `Deno.test`, for a test that needs signals, symlinks, modes, `ps` or `ulimit`. */
export const unixTest: Test = IS_WINDOWS ? Deno.test.ignore : Deno.test;
/** The same, for one that needs /dev/full, or util-linux. */
export const linuxTest: Test = Deno.build.os === "linux" ? Deno.test : Deno.test.ignore;

export const inherited = (...names: string[]): Record<string, string> =>
  Object.fromEntries(
    names.flatMap((name) => Deno.env.has(name) ? [[name, Deno.env.get(name)!]] : []),
  );

/** The least that a system needs to find a shell and a temporary folder, and to open a socket. */
export const SYSTEM_ENV = IS_WINDOWS
  ? {
    ...inherited("SystemRoot", "ComSpec", "PATHEXT", "TEMP"),
    PATH: await windowsPath(),
  }
  : { PATH: "/usr/bin:/bin" };

async function windowsPath() {
  const bin = dirname(await gitShell("sh"));
  return [bin, join(bin, "../usr/bin"), join(Deno.env.get("SystemRoot")!, "System32")].join(";");
}
