/** What programs need to be found, to start and to read text. None holds a credential. */
const ALLOWED = new Set([
  ...["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TMP", "TEMP"],
  ...["LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "NO_COLOR", "CI"],
  ...["SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"],
  ...["SYSTEMDRIVE", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMDATA", "USERNAME"],
  // Where toolchains are installed.
  ...["LD_LIBRARY_PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "DENO_DIR", "JAVA_HOME"],
  ...["GOPATH", "GOROOT", "CARGO_HOME", "RUSTUP_HOME", "DEVELOPER_DIR", "SDKROOT"],
]);

/**
 * A process's `env` for a command that the user did not write: it removes every inherited variable
 * but a short list.
 */
export function onlyAllowedVariables(): Record<string, undefined> {
  // Windows spells it `Path`.
  const others = Object.keys(Deno.env.toObject()).filter((name) =>
    !ALLOWED.has(name.toUpperCase())
  );
  return Object.fromEntries(others.map((name) => [name, undefined]));
}

/** An environment after `changes`, in which `undefined` removes a variable. */
export function withChanges(
  inherited: Record<string, string>,
  changes: Record<string, string | undefined>,
  os: typeof Deno.build.os = Deno.build.os,
): Record<string, string> {
  const variables = new Map<string, [string, string]>();
  for (const [name, value] of [inherited, changes].flatMap((env) => Object.entries(env))) {
    // To Windows, names that differ only in case are one variable.
    const key = os === "windows" ? name.toUpperCase() : name;
    if (value === undefined) variables.delete(key);
    else variables.set(key, [name, value]);
  }
  return Object.fromEntries(variables.values());
}
