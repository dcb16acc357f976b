// What the two searches print: `blame` and `coverage`.

import type { Blame, BlamedTask, Culprit } from "../../engine/searching/blame.ts";
import type { Coverage, CoveredSection } from "../../engine/searching/coverage.ts";
import type { Effect } from "../../engine/searching/search.ts";
import { sum } from "../../support/numbers.ts";
import { counted, excerpt, listed, quoted } from "../../support/text.ts";
import type { Tally } from "../../verdict/rates.ts";
import { lineRange, percent, spentText, taskList, taskName } from "../text/format.ts";
import { hanging, labelled, type Line, paragraphs, table, toned } from "../text/layout.ts";
import { patchLines } from "./diff.ts";

const MOST_EVIDENCE = 4;

export function placeOf(culprit: Culprit): string {
  return `${culprit.file}:${lineRange(culprit)}`;
}

/** A task's id, with the check in question if the task has several. */
function withCheck(id: string, check: string | undefined): string {
  return check === undefined ? id : `${id} (${excerpt(check, 60)})`;
}

function score({ passes, trials }: Tally): string {
  return `${passes} of ${trials}`;
}

/** What a culprit did, such as "breaks login". It claims no more than the trials showed. */
export function harmOf({ effects }: Culprit): string {
  const nameOf = ({ task, check }: Effect): string => withCheck(task, check);
  const claims = [false, true].flatMap((isJoint) => {
    const own = effects.filter((effect) => effect.isJoint === isJoint);
    const broken = own.filter(({ isPartial }) => !isPartial).map(nameOf);
    const weakened = own.filter(({ isPartial }) => isPartial).map((effect) =>
      `makes ${taskList([nameOf(effect)])} pass less often (${score(effect.withCause)} with it, ` +
      `${score(effect.withoutCause)} without)`
    );
    return [...broken.length > 0 ? [`breaks ${taskList(broken)}`] : [], ...weakened]
      .map((claim) => isJoint ? `${claim}, together with another hunk` : claim);
  });
  const more = claims.length - MOST_EVIDENCE;
  return claims.slice(0, MOST_EVIDENCE).join("; ") + (more > 0 ? "; and harms other checks" : "");
}

/** A hunk's lines, without the header that names its file and position. */
export function bodyOf({ diff }: Culprit): string {
  return diff.replace(/^--- .*\n\+\+\+ .*\n@@.*\n/, "");
}

export function isSettled({ tasks }: Blame): boolean {
  return tasks.every(({ ending }) => ending !== "unclear" && ending !== "cut-short");
}

/** The finding in a sentence or two. */
export function blameSummary({ culprits, hunks, tasks }: Blame): string {
  const those = (ending: BlamedTask["ending"], say: (names: string) => string): string[] => {
    const ids = tasks.filter((task) => task.ending === ending)
      .map(({ id, check }) => withCheck(id, check));
    return ids.length > 0 ? [say(taskList(ids))] : [];
  };
  const found = culprits.length === 0
    ? "No hunk is named."
    : `${culprits.length} of ${counted(hunks, "hunk")}, at ${
      listed([...new Set(culprits.map(placeOf))], 3)
    }.`;
  return [
    found,
    ...those(
      "mended",
      (names) => `Undoing only ${culprits.length > 1 ? "those" : "that"} mends ${names}.`,
    ),
    ...those("fails-anyway", (names) => `The old version fails ${names} too.`),
    ...those("passes-anyway", (names) => `With the whole edit, the skill now passes ${names}.`),
    ...those(
      "unclear",
      (names) =>
        culprits.length > 0
          ? `Undoing that does not clearly mend ${names}: other hunks may share the blame.`
          : `The search cannot tell what harmed ${names}: the harm may be small, or spread over many hunks.`,
    ),
    ...those("cut-short", (names) => `The search for ${names} was cut short, and is unconfirmed.`),
  ].join(" ");
}

function blameEvidence({ tasks }: Blame): string {
  const all = tasks.flatMap(({ id, check, alone, undone, old }) => {
    const tallies: [Tally, string][] = [
      [alone, "with the culprit alone"],
      [undone, alone.trials > 0 ? "with the rest of the edit" : "with the whole edit"],
      [old, "on the old version"],
    ];
    const scores = tallies.filter(([{ trials }]) => trials > 0)
      .map(([tally, how]) => `${score(tally)} ${how}`);
    return scores.length > 0 ? [`${withCheck(taskName(id), check)}: ${scores.join(", ")}`] : [];
  });
  return all.slice(0, MOST_EVIDENCE).join("; ") + (all.length > 0 ? "." : "");
}

/** The report of `blame`: the hunks that did harm, then the evidence, and last the finding. */
export function blameLines(blame: Blame, patch: string | undefined, columns: number): Line[] {
  const { culprits, trials, problem } = blame;
  const next = problem
    ? "Run skilltrack blame with --resume, which pays only for what is missing."
    : culprits.length === 0
    ? ""
    : patch
    ? `Undo it with: git apply ${patch}`
    : "Mend those lines. To write what undoes them, for no more calls, run blame with --resume --patch FILE.";
  const rows: [string, string][] = [
    ["Evidence", blameEvidence(blame)],
    ["Spent", `${counted(trials, "trial")}, ${spentText(blame.spent)}`],
    ["Problem", excerpt(problem ?? "", 400)],
    ["Next", next],
  ];
  return paragraphs([
    ...culprits.map((culprit) => [
      ...hanging(toned("strong", `${placeOf(culprit)} `), harmOf(culprit), columns, "  "),
      ...patchLines(bodyOf(culprit)),
    ]),
    labelled(rows, columns),
    hanging(toned(isSettled(blame) ? "strong" : "warn", "BLAME: "), blameSummary(blame), columns),
  ]);
}

export function blameJson(
  { culprits, trials, spent, hunks, tasks, problem }: Blame,
): Record<string, unknown> {
  return { culprits, trials, spent, hunks, tasks, problem };
}

const COVERAGE_TONES = { guarded: "good", unguarded: "warn", unknown: "faint" } as const;
const MOST_PARTIAL = 4;

/**
 * The share of the skill's bytes that are in guarded sections: those that a task needs in order to
 * pass.
 */
export function guardedShare({ sections }: Coverage): number {
  const sizeOf = (sections: CoveredSection[]): number => sum(sections.map(({ size }) => size));
  return sizeOf(sections.filter(({ status }) => status === "guarded")) / (sizeOf(sections) || 1);
}

/** Describes the sections without which a check passes less often, but does not always fail. */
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

/**
 * The report of `coverage`: a table of the skill's sections, and last the share that is guarded.
 */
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
    toned(COVERAGE_TONES[status], status + (isJoint ? "*" : "")),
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
