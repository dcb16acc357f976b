/** The value in a JSON text, or undefined if the text is not JSON. */
export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Returns a function that makes repeated names unique: `a`, then `a#2`, then `a#3`. */
export function uniqueNames(): (name: string) => string {
  const uses = new Map<string, number>();
  return function unique(name: string): string {
    const count = (uses.get(name) ?? 0) + 1;
    uses.set(name, count);
    return count === 1 ? name : unique(`${name}#${count}`);
  };
}

/** Text as it is, and any other value as JSON. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value) ?? "";
}

/**
 * An object without its `undefined` values, which would overwrite other values when it is spread.
 */
export function defined<T extends object>(object: T): Partial<T> {
  return Object.fromEntries(
    Object.entries(object).filter(([, value]) => value !== undefined),
  ) as Partial<T>;
}

/**
 * Like `filter`, but if every item is kept it returns the same array. That saves copying a long
 * one.
 */
export function filtered<T>(items: T[], keep: (item: T) => boolean): T[] {
  const first = items.findIndex((item) => !keep(item));
  return first < 0 ? items : items.filter((item, i) => i < first || keep(item));
}
