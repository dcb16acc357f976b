/** A seeded source of numbers in [0, 1): a Weyl sequence, mixed as in MurmurHash3. */
export function seeded(seed: number): () => number {
  let state = seed >>> 0;
  return () => {
    let x = state = (state + 0x9e3779b9) >>> 0;
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return ((x ^ (x >>> 16)) >>> 0) / 2 ** 32;
  };
}
