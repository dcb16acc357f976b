import { type Bytes, encode, textOf } from "./files.ts";

/**
 * SHA-256, in hex. Web Crypto is used because loading `node:crypto` would add 20 ms to start-up.
 */
export async function sha256Of(bytes: Bytes): Promise<string> {
  const view = new DataView(await crypto.subtle.digest("SHA-256", bytes));
  return [0, 8, 16, 24].map((at) => view.getBigUint64(at).toString(16).padStart(16, "0")).join("");
}

/**
 * The first 64 bits of the SHA-256. That is enough to make an accidental collision very unlikely.
 */
async function digest(bytes: Bytes): Promise<string> {
  return (await sha256Of(bytes)).slice(0, 16);
}

/** The hash of a JSON value. */
export function hashOf(value: unknown): Promise<string> {
  return digest(encode(JSON.stringify(value)));
}

/** The full SHA-256 of a JSON value. Use it where an attacker could gain from a collision. */
export function fullHashOf(value: unknown): Promise<string> {
  return sha256Of(encode(JSON.stringify(value)));
}

/** The hash of a file's content. Line ends and a BOM do not change it. */
export function hashOfContent(bytes: Bytes): Promise<string> {
  // A UTF-16 file is hashed as raw bytes. Decoding it would change hashes that are already stored.
  const text = textOf(bytes, "utf-8");
  return digest(text === undefined ? bytes : encode(text));
}
