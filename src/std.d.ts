// The build of @std that deno.json maps has its types stripped. These are the
// signatures that the source uses; with `jsr:` imports this file can go.

declare module "@std/async/delay" {
  export function delay(ms: number, options?: { signal?: AbortSignal }): Promise<void>;
}
declare module "@std/bytes/equals" {
  export function equals(a: Uint8Array, b: Uint8Array): boolean;
}
declare module "@std/cli/parse-args" {
  export interface ParseOptions {
    alias?: Record<string, string>;
    boolean?: string[];
    string?: string[];
    collect?: string[];
    unknown?: (arg: string, key?: string) => unknown;
  }
  export interface Args {
    _: (string | number)[];
    [flag: string]: unknown;
  }
  export function parseArgs(args: string[], options?: ParseOptions): Args;
}
declare module "@std/collections/chunk" {
  export function chunk<T>(array: readonly T[], size: number): T[][];
}
declare module "@std/collections/deep-merge" {
  export function deepMerge(
    record: Record<string, unknown>,
    other: Record<string, unknown>,
    options?: { arrays?: "replace" | "merge" },
  ): Record<string, unknown>;
}
declare module "@std/collections/pick" {
  export function pick<T extends object, K extends keyof T>(obj: T, keys: readonly K[]): Pick<T, K>;
}
declare module "@std/fmt/colors" {
  export function bold(text: string): string;
  export function dim(text: string): string;
  export function green(text: string): string;
  export function red(text: string): string;
  export function yellow(text: string): string;
}
declare module "@std/fs/ensure-dir" {
  export function ensureDirSync(dir: string): void;
}
declare module "@std/html/entities" {
  export function escape(text: string): string;
}
declare module "@std/jsonc" {
  export function parse(text: string): unknown;
}
declare module "@std/path/basename" {
  export function basename(path: string): string;
}
declare module "@std/path/dirname" {
  export function dirname(path: string): string;
}
declare module "@std/path/is-absolute" {
  export function isAbsolute(path: string): boolean;
}
declare module "@std/path/join" {
  export function join(path: string, ...paths: string[]): string;
}
declare module "@std/path/posix/glob-to-regexp" {
  export function globToRegExp(glob: string): RegExp;
}
declare module "@std/path/relative" {
  export function relative(from: string, to: string): string;
}
declare module "@std/path/resolve" {
  export function resolve(...paths: string[]): string;
}
declare module "@std/text/levenshtein-distance" {
  export function levenshteinDistance(a: string, b: string): number;
}
declare module "@std/yaml/parse" {
  export function parse(text: string, options?: { schema?: "failsafe" | "core" }): unknown;
}
