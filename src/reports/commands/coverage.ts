import type { Coverage, CoveredSection } from "../../engine/searching/coverage.ts";
import { sum } from "../../support/numbers.ts";
import { counted, excerpt, listed, quoted } from "../../support/text.ts";
import { lineRange, percent, taskList, taskName } from "../text/format.ts";
import { hanging, labelled, type Line, paragraphs, table, toned } from "../text/layout.ts";
import { spentText } from "../text/spent.ts";
import { score, withCheck } from "./blame.ts";

const TONES = { guarded: "good", unguarded: "warn", unknown: "faint" } as const;
const MOST_PARTIAL = 4;

/** The share of the skill, by size, that some task would miss. */
export function guardedShare({ sections }: Coverage): number {
  const sizeOf = (sections: CoveredSection[]): number => sum(sections.map(({ size }) => size));
  return sizeOf(sections.filter(({ status }) => status === "guarded")) / (sizeOf(sections) || 1);
}

/** The cuts after which a check passes less often, but does not always fail. */
function partialEffectsIn(sections: CoveredSection[]): string {
  const all = sections.flatMap(({ heading, file, effects }) =>
    effects.filter(({ isPartial }) => isPartial).map(({ task, check, withCause, withoutCause }) =>
      `${withCheck(taskName(task), check)} passed ${score(withCause)} without ` +
      `${quoted(heading ?? file)}, and ${score(withoutCause)} with it.`
    )
  );
  const more = all.length > MOST_PARTIAL ? [`--json has all ${all.length}.`] : [];
  return [...all.slice(0, MOST_PARTIAL), ...more].join(" ");
}

/** An outline of the skill, and the share that is guarded last. */
export function coverageLines(coverage: Coverage, columns: number): Line[] {
  const { sections, tasks, trials, problem } = coverage;
  const count = (wanted: CoveredSection["status"]): number =>
    sections.filter(({ status }) => status === wanted).length;
  const rows = sections.map((
    { file, heading, depth, startLine, endLine, size, status, tasks, isJoint },
  ) => [
    "  ".repeat(depth) + (heading ?? file),
    heading === null ? "" : lineRange({ startLine, endLine }),
    `${size}`,
    toned(TONES[status], status + (isJoint ? "*" : "")),
    listed(tasks, 3),
  ]);
  const head = [
    { title: "Section", shrinks: true },
    { title: "Lines", right: true },
    { title: "Bytes", right: true },
    { title: "Status" },
    { title: "Tasks", shrinks: true },
  ];
  const next = problem
    ? "Run the same command with --resume, which pays only for what is missing."
    : count("unguarded") > 0
    ? "An unguarded section may still matter: no task would notice if it went. Add one that needs it."
    : "";
  const leftOut = [...tasks.leftOut, ...tasks.partlyLeftOut.map((id) => `${id} (some checks)`)];
  const notes: [string, string][] = [
    [
      "*",
      sections.some(({ isJoint }) => isJoint)
        ? "Another section backs it up. A task fails only when both are cut."
        : "",
    ],
    ["Partial", partialEffectsIn(sections)],
    ["Left out", leftOut.length > 0 ? `Not passing reliably: ${taskList(leftOut)}.` : ""],
    [
      "Unsettled",
      tasks.unsettled.length > 0 && !problem
        ? `The search cannot tell all that is needed by ${taskList(tasks.unsettled)}. ` +
          "The unknown sections may share the work."
        : taskList(tasks.unsettled),
    ],
    [
      "Spent",
      `${counted(trials, "trial")} of ${counted(tasks.searched.length, "task")}, ${
        spentText(coverage.spent)
      }`,
    ],
    ["Problem", excerpt(problem ?? "", 400)],
    ["Next", next],
  ];
  const unknown = count("unknown") > 0 ? `, and ${count("unknown")} unknown` : "";
  return paragraphs([
    table(head, rows, columns),
    labelled(notes, columns),
    hanging(
      toned("strong", "COVERAGE: "),
      `${percent(guardedShare(coverage))} of the skill is guarded, by size: ${
        count("guarded")
      } of ${counted(sections.length, "section")}${unknown}.`,
      columns,
    ),
  ]);
}
