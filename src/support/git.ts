import { encode } from "./files.ts";

/** Git's output, trimmed; nothing if it fails or is not installed. */
export async function git(
  cwd: string,
  args: string[],
  env?: Record<string, string>,
  stdin?: string,
): Promise<string | undefined> {
  try {
    const child = new Deno.Command("git", {
      args,
      cwd,
      env,
      stdin: stdin === undefined ? "null" : "piped",
      stdout: "piped",
      stderr: "null",
    }).spawn();
    // Git's exit code tells whether it needed input that it did not read.
    const fed = stdin === undefined ||
      new Blob([encode(stdin)]).stream().pipeTo(child.stdin).catch(() => {});
    const [{ success, stdout }] = await Promise.all([child.output(), fed]);
    return success ? new TextDecoder().decode(stdout).trim() : undefined;
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}
