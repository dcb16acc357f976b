// Fetches a model's files from huggingface.co, once.
import { join } from "@std/path/join";
import { resolve } from "@std/path/resolve";

/** Holds the downloads, the imported models, and Ollama if it had to be installed. */
export const CACHE = resolve(
  Deno.env.get("XDG_CACHE_HOME") || join(Deno.env.get("HOME")!, ".cache"),
  "skilltrack-models",
);

/** What Ollama needs to import a model. */
const FILES = [
  "config.json",
  "generation_config.json",
  "special_tokens_map.json",
  "tokenizer_config.json",
  "tokenizer.json",
  "model.safetensors",
];

export function exists(path: string): boolean {
  try {
    return Deno.statSync(path).isFile;
  } catch {
    return false;
  }
}

/** Gives the folder that holds the repository's files. */
export async function download(repository: string): Promise<string> {
  const folder = join(CACHE, "downloads", repository);
  for (const name of FILES.filter((name) => !exists(join(folder, name)))) {
    const url = `https://huggingface.co/${repository}/resolve/main/${name}`;
    console.error(`Downloading ${url}`);
    const response = await fetch(url);
    if (!response.ok) {
      await response.body?.cancel();
      throw new Error(`${url} answered ${response.status}. Check the model's name.`);
    }
    // Renamed when whole, so that an interrupted download is never taken for the file.
    const partial = join(folder, `${name}.partial`);
    Deno.mkdirSync(folder, { recursive: true });
    await Deno.writeFile(partial, response.body!);
    Deno.renameSync(partial, join(folder, name));
  }
  return folder;
}
