// A real Ollama server with a real small model, for the checks in this folder.
// To start one by hand: deno run -A tests/model/server.ts [MODEL]
import { delay } from "@std/async/delay";
import { join } from "@std/path/join";
import { resolve } from "@std/path/resolve";
import { CACHE, download, exists } from "./download.ts";

/** A repository on huggingface.co, with its weights in one safetensors file. */
export const DEFAULT_MODEL = Deno.env.get("SKILLTRACK_TEST_MODEL") ??
  "HuggingFaceTB/SmolLM2-360M-Instruct";

const OLLAMA_PACKAGE = "ollama=0.24.0=cpu*";
const START_TIMEOUT_MS = 120_000;

const PARAMETERS = [
  // On a busy machine, several threads spend their time waiting for each other.
  "num_thread 1",
  // Drops unlikely tokens, after which a small model tends to ramble. Answers still vary.
  "min_p 0.3",
  // Ollama's default penalises copying words from the task.
  "repeat_penalty 1",
].map((parameter) => `PARAMETER ${parameter}\n`).join("");

export interface ModelServer extends AsyncDisposable {
  /** The value for `OLLAMA_HOST`. */
  host: string;
  /** The model's name on this server. */
  model: string;
  /** Ollama's version. */
  version: string;
  /** The flags that make the model skilltrack's agent. */
  flags: string[];
  /** What the server has logged so far. */
  log(): string;
}

export interface ServerOptions {
  repository?: string;
  /** The tokens that the model sees at once. By default, Ollama chooses. */
  contextLength?: number;
}

/**
 * Starts Ollama on a free loopback port, with a home of its own and the model imported.
 *
 * ```ts
 * await using server = await startServer();
 * await project.eval(...server.flags);
 * ```
 */
export async function startServer(
  { repository = DEFAULT_MODEL, contextLength }: ServerOptions = {},
): Promise<ModelServer> {
  const ollama = await findOllama();
  const host = `127.0.0.1:${freePort()}`;
  const home = Deno.makeTempDirSync({ prefix: "skilltrack-ollama-" });
  const options = {
    clearEnv: true,
    env: {
      PATH: Deno.env.get("PATH") ?? "",
      HOME: home,
      OLLAMA_HOST: host,
      OLLAMA_MODELS: join(CACHE, "ollama-models"),
      OLLAMA_NO_CLOUD: "1",
      // Pruning at start-up would delete what another server is still importing.
      OLLAMA_NOPRUNE: "1",
      ...contextLength && { OLLAMA_CONTEXT_LENGTH: String(contextLength) },
    },
  };
  const child = new Deno.Command("nice", {
    ...options,
    args: ["-n", "15", ollama, "serve"],
    stdin: "null",
    stdout: "null",
    stderr: "piped",
  }).spawn();

  let log = "";
  let hasExited = false;
  const exited = child.status.then(() => hasExited = true);
  const logged = child.stderr.pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => void (log += text) }));
  const stop = async () => {
    // On SIGTERM, Ollama ends the process that holds the model too.
    if (!hasExited) child.kill("SIGTERM");
    await Promise.all([exited, logged]);
    Deno.removeSync(home, { recursive: true });
  };

  try {
    const deadline = Date.now() + START_TIMEOUT_MS;
    let version: string | undefined;
    while (!(version = await versionAt(host))) {
      if (hasExited || Date.now() > deadline) throw new Error(`Ollama did not start:\n${log}`);
      await delay(100);
    }

    const model = repository.split("/").at(-1)!.toLowerCase();
    // The stamp says how the cached model was made, so that a change here imports it again.
    const stamp = join(CACHE, "ollama-models", `${model}.Modelfile`);
    const modelfile = `FROM ${await download(repository)}\n${PARAMETERS}`;
    if (!exists(stamp) || Deno.readTextFileSync(stamp) !== modelfile) {
      console.error(`Importing ${repository} as ${model}`);
      const path = join(home, "Modelfile");
      Deno.writeTextFileSync(path, modelfile);
      await run(ollama, ["create", model, "--quantize", "q8_0", "--file", path], options);
      Deno.writeTextFileSync(stamp, modelfile);
    }
    await load(ollama, host, model);

    const flags = ["--provider", "ollama", "--model", model, "--base-url", `http://${host}`];
    return { host, model, version, flags, log: () => log, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** An Ollama that cannot run the model still starts, so find that out before any trial. */
async function load(ollama: string, host: string, model: string) {
  const response = await fetch(`http://${host}/api/generate`, {
    method: "POST",
    body: JSON.stringify({ model, stream: false }),
    signal: AbortSignal.timeout(START_TIMEOUT_MS),
  });
  const reply = await response.text();
  if (response.ok) return;
  throw new Error(
    `${ollama} cannot load ${model}: ${reply}\n` +
      "conda-forge's Ollama crashes if llama.cpp is in the same environment. " +
      "Take it off the PATH to have a separate copy installed.",
  );
}

/** The Ollama on the PATH, or else conda-forge's, installed in the cache. */
async function findOllama(): Promise<string> {
  const prefix = join(CACHE, "ollama");
  const installed = join(prefix, "bin", "ollama");
  const found = onPath("ollama") ?? (exists(installed) ? installed : undefined);
  if (found) return found;

  const micromamba = onPath("micromamba");
  if (!micromamba) throw new Error("Put ollama on the PATH, or micromamba to install it with.");
  console.error(`Installing Ollama in ${prefix}`);
  await run(micromamba, ["create", "-q", "-y", "-p", prefix, "-c", "conda-forge", OLLAMA_PACKAGE]);
  return installed;
}

function onPath(program: string): string | undefined {
  return Deno.env.get("PATH")?.split(":").map((folder) => resolve(folder, program)).find(exists);
}

function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** Nothing until the server answers. */
function versionAt(host: string): Promise<string | undefined> {
  return fetch(`http://${host}/api/version`).then((response) => response.json())
    .then(({ version }) => version, () => undefined);
}

async function run(program: string, args: string[], options: Deno.CommandOptions = {}) {
  const { success, stderr } = await new Deno.Command(program, { ...options, args }).output();
  if (success) return;
  const reason = new TextDecoder().decode(stderr).slice(-2000);
  throw new Error(`${program} ${args.join(" ")} failed:\n${reason}`);
}

if (import.meta.main) {
  await using server = await startServer({ repository: Deno.args[0] });
  console.log(`Ollama ${server.version} is ready. Ctrl-C stops it. Give skilltrack these flags:`);
  console.log(server.flags.join(" "));
  await new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"] as const) Deno.addSignalListener(signal, resolve);
  });
}
