import { type Bytes, encode, textOf } from "./files.ts";

/**
 * The first 64 bits of SHA-256, in hex. Web Crypto is used because loading
 * `node:crypto` would add 20 ms to start-up.
 */
async function digest(bytes: Bytes): Promise<string> {
  const view = new DataView(await crypto.subtle.digest("SHA-256", bytes));
  return view.getBigUint64(0).toString(16).padStart(16, "0");
}

/** The hash of a JSON value. */
export function hashOf(value: unknown): Promise<string> {
  return digest(encode(JSON.stringify(value)));
}

/** The hash of a file's content. Line ends and a BOM do not change it. */
export function hashOfContent(bytes: Bytes): Promise<string> {
  // Stored hashes cover UTF-16 as its bytes.
  const text = textOf(bytes, "utf-8");
  return digest(text === undefined ? bytes : encode(text));
}
