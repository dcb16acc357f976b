/** What programs need to be found, to start and to read text. None holds a credential. */
const ALLOWED = new Set([
  ...["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TMP", "TEMP"],
  ...["LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "NO_COLOR", "CI"],
  ...["SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"],
  // Where toolchains are installed.
  ...["LD_LIBRARY_PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "DENO_DIR", "JAVA_HOME"],
  ...["GOPATH", "GOROOT", "CARGO_HOME", "RUSTUP_HOME"],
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
