/** Lends `use` an empty folder that is gone afterwards, unless it calls `keep`. */
export async function withTempDir<T>(
  use: (dir: string, keep: () => void) => Promise<T>,
): Promise<T> {
  const dir = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "skilltrack-" }));
  let kept = false;
  try {
    return await use(dir, () => void (kept = true));
  } finally {
    // A folder that cannot be removed must not cost a result that was paid for.
    if (!kept) await Deno.remove(dir, { recursive: true }).catch(() => {});
  }
}
