import type { Blame, BlamedTask, Culprit, Effect } from "../../engine/searching/findings.ts";
import { counted, excerpt, listed } from "../../support/text.ts";
import type { Tally } from "../../verdict/rates.ts";
import { lineRange, taskList, taskName } from "../text/format.ts";
import { hanging, labelled, type Line, paragraphs, toned } from "../text/layout.ts";
import { spentText } from "../text/spent.ts";
import { patchLines } from "./diff.ts";

const MOST_EVIDENCE = 4;

export function placeOf(culprit: Culprit): string {
  return `${culprit.file}:${lineRange(culprit)}`;
}

/** A task's id, with the check in question if the task has several. */
export function withCheck(id: string, check: string | undefined): string {
  return check === undefined ? id : `${id} (${excerpt(check, 60)})`;
}

export function score({ passes, trials }: Tally): string {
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

/** A hunk's lines, without the names of its file. */
export function bodyOf({ diff }: Culprit): string {
  return diff.replace(/^--- .*\n\+\+\+ .*\n@@.*\n/, "");
}

export function isSettled({ tasks }: Blame): boolean {
  return tasks.every(({ ending }) => ending !== "unclear" && ending !== "cut-short");
}

/** The finding in a sentence or two. */
export function findingOf({ culprits, hunks, tasks }: Blame): string {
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

function evidenceOf({ tasks }: Blame): string {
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

/** The guilty hunks, then the evidence, and the finding last. */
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
    ["Evidence", evidenceOf(blame)],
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
    hanging(toned(isSettled(blame) ? "strong" : "warn", "BLAME: "), findingOf(blame), columns),
  ]);
}

export function blameJson(
  { culprits, trials, spent, hunks, tasks, problem }: Blame,
): Record<string, unknown> {
  return { culprits, trials, spent, hunks, tasks, problem };
}
