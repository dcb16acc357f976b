import { type Bytes, encode, textOf } from "./files.ts";

/** SHA-256, in hex. Web Crypto is used because loading `node:crypto` would add 20 ms to start-up. */
async function sha256(bytes: Bytes): Promise<string> {
  const view = new DataView(await crypto.subtle.digest("SHA-256", bytes));
  return [0, 8, 16, 24].map((at) => view.getBigUint64(at).toString(16).padStart(16, "0")).join("");
}

/** The first 64 bits, which are enough to tell things apart. */
async function digest(bytes: Bytes): Promise<string> {
  return (await sha256(bytes)).slice(0, 16);
}

/** The hash of a JSON value. */
export function hashOf(value: unknown): Promise<string> {
  return digest(encode(JSON.stringify(value)));
}

/** The same in full, for where someone could gain by making two values collide. */
export function fullHashOf(value: unknown): Promise<string> {
  return sha256(encode(JSON.stringify(value)));
}

/** The hash of a file's content. Line ends and a BOM do not change it. */
export function hashOfContent(bytes: Bytes): Promise<string> {
  // Stored hashes cover UTF-16 as its bytes.
  const text = textOf(bytes, "utf-8");
  return digest(text === undefined ? bytes : encode(text));
}
