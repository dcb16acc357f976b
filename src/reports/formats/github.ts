import type { Result, SkippedSkill } from "../../engine/result.ts";
import { SKILL_FILE, skillFileIn } from "../../skills/skill.ts";
import { resolve } from "../../support/paths.ts";
import { excerpt } from "../../support/text.ts";
import { harmOf } from "../commands/search.ts";
import { explain } from "../result/explain.ts";
import { isFailing, type ReportEntry, worstFirst } from "../result/failures.ts";
import { defused, inert } from "../text/inert.ts";

/** GitHub shows no more errors than this for a step. */
const MOST_ANNOTATIONS = 10;

const safe = (text: string, special: RegExp): string =>
  defused(inert(text)).replace(special, encodeURIComponent);

function annotation(
  properties: Record<string, string | undefined>,
  message: string,
): string {
  const fields = Object.entries(properties).flatMap(([key, value]) =>
    value ? [`${key}=${safe(value, /[%\n:,]/g)}`] : []
  );
  return `::error ${fields.join(",")}::${safe(message, /[%\n]/g)}\n`;
}

/** GitHub Actions annotations for what broke or could not be judged, the worst first. */
export function annotationsOf(results: Result[], skipped: SkippedSkill[], root: string): string {
  const failing = worstFirst(results, skipped).filter(isFailing).slice(0, MOST_ANNOTATIONS);
  // Every failing skill gets one annotation. Only the places left over go to further ones.
  let spare = MOST_ANNOTATIONS - failing.length;
  return failing.flatMap((entry) => {
    const kept = annotationsOn(entry, root).slice(0, 1 + spare);
    spare -= kept.length - 1;
    return kept;
  }).join("");
}

/** One annotation for each hunk that `blame` named, or else one for the whole skill. */
function annotationsOn(entry: ReportEntry, root: string): string[] {
  if (!entry.result) return [annotation({ title: `${entry.name}: NOT RUN` }, entry.error)];
  const { blame, record: { skillPath } } = entry.result;
  const { title: verdict, summary, details } = explain(entry.result);
  const title = `${entry.name}: ${verdict}`;
  const message = [summary, ...details.map(([label, text]) => `${label}: ${excerpt(text, 500)}`)]
    .join("\n");
  if (blame?.culprits.length) {
    return blame.culprits.map((culprit) =>
      annotation(
        { file: culprit.file, line: `${culprit.startLine}`, endLine: `${culprit.endLine}`, title },
        `This ${harmOf(culprit)}.\n${message}`,
      )
    );
  }
  const file = skillPath &&
    `${skillPath}/${skillFileIn(resolve(root, skillPath)) ?? SKILL_FILE}`.replace(/^\.\//, "");
  return [annotation({ file, title }, message)];
}
