import type { Result, SkippedSkill } from "../engine/result.ts";
import { SKILL_FILE, skillFileIn } from "../skills/skill.ts";
import { EXIT } from "../support/errors.ts";
import { resolve } from "../support/paths.ts";
import { excerpt } from "../support/text.ts";
import { harmOf } from "./blame.ts";
import { explain } from "./explain.ts";
import { defused, inert } from "./inert.ts";

const safe = (text: string, special: RegExp): string =>
  defused(inert(text)).replace(special, encodeURIComponent);

function annotation(
  level: string,
  properties: Record<string, string | undefined>,
  message: string,
): string {
  const fields = Object.entries(properties).flatMap(([key, value]) =>
    value ? [`${key}=${safe(value, /[%\n:,]/g)}`] : []
  );
  return `::${level} ${fields.join(",")}::${safe(message, /[%\n]/g)}\n`;
}

/** GitHub Actions annotations. It shows ten a step, so a skill gets one, or one for each guilty hunk. */
export function annotationsOf(results: Result[], skipped: SkippedSkill[], root: string): string {
  const verdicts = results.flatMap((result) => {
    const { exitCode, gate, record: { member, skillPath } } = result;
    const level = exitCode !== EXIT.pass
      ? "error"
      : gate.verdict === "first-run"
      ? "warning"
      : gate.verdict === "noise" && "notice";
    if (!level) return [];
    const { title, summary, details } = explain(result);
    const file = skillPath &&
      `${skillPath}/${skillFileIn(resolve(root, skillPath)) ?? SKILL_FILE}`.replace(/^\.\//, "");
    const lines = [summary, ...details.map(([label, text]) => `${label}: ${excerpt(text, 500)}`)];
    const places = result.blame?.culprits.map((culprit) => ({
      place: { file: culprit.file, line: `${culprit.startLine}`, endLine: `${culprit.endLine}` },
      lead: [`This ${harmOf(culprit)}.`],
    })) ?? [];
    return (places.length > 0 ? places : [{ place: { file }, lead: [] }]).map(({ place, lead }) =>
      annotation(level, { ...place, title: `${member}: ${title}` }, [...lead, ...lines].join("\n"))
    );
  });
  return [
    ...verdicts,
    ...skipped.map(({ member, error }) =>
      annotation("error", { title: `${member}: NOT RUN` }, error)
    ),
  ].join("");
}
