import type { GradeChange, Regraded } from "../../engine/regrading/regrade.ts";
import { counted } from "../../support/text.ts";
import { spentLines } from "../text/format.ts";
import { hanging, type Line, paragraphs, toned } from "../text/layout.ts";

const wordFor = (passed: boolean | null, ifNone: string): string =>
  passed === null ? ifNone : passed ? "pass" : "fail";

/** The report of `regrade`: the grades that changed, what could not be regraded, and the totals. */
export function regradeLines(result: Regraded, columns: number): Line[] {
  const { member, suiteName, runId, judge, trials, changes, notRegraded } = result;
  const wrapped = (text: string): Line[] => hanging("", text, columns);
  const gaps = notRegraded.flatMap(({ task, check, reason, trials }) =>
    hanging(
      "  ",
      `${task}${trials > 1 ? ` (${trials} trials)` : ""}: ${check ? `${check}: ` : ""}${reason}`,
      columns - 2,
      "    ",
    )
  );
  return paragraphs([
    [
      ...wrapped(`${member}, suite ${suiteName}: run ${runId} with today's checks`),
      ...judge.after === null ? [] : wrapped(
        `Judge: ${judge.after}${
          judge.before && judge.before !== judge.after ? `, was ${judge.before}` : ""
        }`,
      ),
    ],
    changes.length > 0
      ? [
        toned("strong", "Changed"),
        ...changes.flatMap((change) => gradeChangeLines(change, columns)),
      ]
      : trials.regraded > 0
      ? ["No grade changed."]
      : [],
    gaps.length > 0 ? [toned("warn", "Not regraded"), ...gaps] : [],
    spentLines(result.spent, columns),
    wrapped(
      `${counted(trials.regraded, "trial")} regraded: ${trials.passedBefore} passed then, ` +
        `${trials.passedAfter} now. Nothing was recorded.`,
    ),
  ]);
}

function gradeChangeLines(
  { task, trial, before, after, checks }: GradeChange,
  columns: number,
): Line[] {
  const tone = after === null || after === before ? undefined : after ? "good" : "bad";
  const grade = after === before
    ? `still ${wordFor(after, "")}`
    : `${wordFor(before, "")} → ${wordFor(after, "unknown")}`;
  return [
    ...hanging("  ", toned(tone, `${task}, trial ${trial}: ${grade}`), columns),
    ...checks.flatMap(({ label, before, after, reason }) =>
      hanging(
        toned("faint", `    ${wordFor(before, " new")} → ${wordFor(after, "")}  `),
        reason ? `${label}: ${reason}` : label,
        columns,
      )
    ),
  ];
}
