/**
 * A tolerance that is far above floating-point error, and far below any real difference in rates.
 */
const EPSILON = 1e-12;

/** `a > b`, ignoring floating-point error. For example, 0.8 - 0.7 does not exceed 0.1. */
export function exceeds(a: number, b: number): boolean {
  return a > b + EPSILON;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** The arithmetic mean; 0 for no values. */
export function mean(values: readonly number[]): number {
  return values.length === 0 ? 0 : sum(values) / values.length;
}

export function round(value: number, digits: number): number {
  // Adding 0 turns -0 into 0.
  return Number(value.toFixed(digits)) + 0;
}

/** The item with the highest score, the last of them on a tie. One with no score is left out. */
export function highest<T>(
  items: readonly T[],
  score: (item: T) => number | undefined,
): T | undefined {
  let best: T | undefined;
  let top = -Infinity;
  for (const item of items) {
    const value = score(item);
    if (value === undefined || exceeds(top, value)) continue;
    best = item;
    top = Math.max(top, value);
  }
  return best;
}
