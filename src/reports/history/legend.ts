import type { Models } from "../../evals/record.ts";
import { hanging, type Line, toned } from "../text/layout.ts";

/** A series' agent and judge, in words. */
export function seriesName({ agent = "any agent", judge }: Models): string {
  return judge === undefined || judge === agent ? agent : `${agent}, judged by ${judge}`;
}

export interface Legend {
  letterOf(name: string): string;
  lines: Line[];
}

/** Letters for a table's agents, whose names are long and may differ only at the end. */
export function legendOf(names: string[], columns: number): Legend {
  const letters = new Map(
    [...new Set(names)].map((name, i) => [
      name,
      `${String.fromCharCode(65 + i % 26)}${Math.floor(i / 26) || ""}`,
    ]),
  );
  return {
    letterOf: (name) => letters.get(name)!,
    lines: [...letters].flatMap(([name, letter]) =>
      hanging(toned("faint", `Agent ${letter}  `), name, columns)
    ),
  };
}
