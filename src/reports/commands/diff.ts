import { type EvalRunRecord, isSameVersion } from "../../evals/record.ts";
import { counted } from "../../support/text.ts";
import type { Changes } from "../../verdict/taskStates.ts";
import { percent, taskList, versionOf } from "../text/format.ts";
import { labelled, type Line, paragraphs, type Tone, toned } from "../text/layout.ts";

export interface Difference extends Changes {
  from: EvalRunRecord & { iteration: number };
  to: EvalRunRecord & { iteration: number };
  /** The tasks in `broken` and `fixed` that changed because of the edit, and not by luck. */
  proven: string[];
  /** A unified diff of the skill. It is null if the files of either version cannot be found. */
  diff: string | null;
  /** A sentence for each version that a committed one stands in for. */
  standIns?: string[];
}

const TONES: Record<string, Tone> = { "+": "good", "-": "bad", "@": "faint" };

export function patchLines(diff: string): Line[] {
  return diff.split("\n").map((line) => toned(TONES[line[0]], line));
}

export function diffLines({ from, to, diff, ...changes }: Difference, columns: number): Line[] {
  const side = (run: Difference["from"]): string =>
    `iteration ${run.iteration}, version ${versionOf(run)}, ${percent(run.passRate)}` +
    (run.narrowed ? ` on only ${counted(run.taskCount, "task")}` : "");
  const changed = (role: "agent" | "judge"): string =>
    from[role] && to[role] && from[role] !== to[role] ? `${from[role]} to ${to[role]}` : "";
  const proven = new Set(changes.proven);
  const tasks: [string, string[]][] = [
    ["Broken", changes.broken.filter((id) => proven.has(id))],
    ["Worse", changes.broken.filter((id) => !proven.has(id))],
    ["Fixed", changes.fixed.filter((id) => proven.has(id))],
    ["Better", changes.fixed.filter((id) => !proven.has(id))],
    ["Lost checks", changes.lostChecks],
    ["Won checks", changes.gainedChecks],
    ["Added", changes.added],
    ["Removed", changes.removed],
  ];
  const isSame = tasks.every(([, ids]) => ids.length === 0);
  const rows: [string, string][] = [
    ["From", side(from)],
    ["To", side(to)],
    ["Note", changes.standIns?.join(" ") ?? ""],
    ["Agent", changed("agent")],
    ["Judge", changed("judge")],
    ...tasks.map(([label, ids]): [string, string] => [label, taskList(ids, 50)]),
    [
      "Tasks",
      !from.tasks || !to.tasks
        ? "one of these runs has no per-task results"
        : isSame
        ? "none flipped"
        : "",
    ],
    [
      "Skill",
      diff === null
        ? "one of these versions has no snapshot"
        : diff !== ""
        ? ""
        : isSameVersion(from, to)
        ? "unchanged"
        : "changed, though not in its text",
    ],
  ];
  return paragraphs([
    labelled(rows, columns),
    diff ? patchLines(diff) : [],
  ]);
}
