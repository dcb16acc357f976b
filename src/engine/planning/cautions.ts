import type { EvalRunRecord } from "../../evals/record.ts";
import { allFilesOf, scriptsOf, SKILL_FILE } from "../../skills/skill.ts";
import { fileWithSecret } from "../../store/snapshots.ts";
import { listed, quoted } from "../../support/text.ts";
import type { Plan } from "./plan.ts";

/** What the user should know before the first call, though it stops nothing. */
export function cautionsFor({ session, skill, suite, agent, against, history }: Plan): string[] {
  const { settings, secrets } = session;
  // Unless tools were turned off, SKILL.md names none of these, and a licence is not worth a word.
  const unseen = allFilesOf(skill).map(({ path }) => path).filter((path) =>
    settings.tools === false ? path !== SKILL_FILE : /^(references|scripts)\//.test(path)
  );
  const scripts = scriptsOf(skill);
  const keys = [...suite.warnings?.keys ?? []];
  const leak = fileWithSecret(skill, secrets);
  const twin = lookalikeOf(suite.name, history.runs);
  return [
    twin !== undefined &&
    `Runs of the suite ${JSON.stringify(twin)} are not compared: ` +
      `this one is ${JSON.stringify(suite.name)}.`,
    leak !== undefined &&
    `The skill's ${leak} holds a key, so no snapshot of this version is kept. ` +
      "Take the key out, or list the file in a .gitignore inside the skill.",
    agent?.abilities.workspace === false && unseen.length > 0 &&
    `${
        settings.tools === false ? "With --no-tools" : `Since ${SKILL_FILE} names no other file`
      }, ` +
      `the model cannot open these files, so they go untested: ${listed(unseen)}.`,
    keys.length > 0 && `Nothing is judged by these keys in the suite: ${listed(keys)}.`,
    ...[...suite.warnings?.types ?? []].map(([type, meant]) =>
      `The check type ${quoted(type)} is unknown, so the judge goes by its prose.` +
      (meant ? ` Did you mean "${meant}"?` : "")
    ),
    ...suite.notes ?? [],
    ...(suite.vacuous ?? []).map((source) =>
      `The pattern ${quoted(source)} matches the empty string, and so any text: its check can ` +
      'never fail, or if negated, never pass. Look for a stray "|", "*" or "?".'
    ),
    settings.against !== undefined && !against &&
    `The skill is not in ${settings.against}, so it is compared with its history alone.`,
    against && !against.skill && settings.isolate === false &&
    "With --no-isolate, an agent CLI loads your personal skills. If this one is among them, the comparison is spoilt.",
    agent?.abilities.workspace && !agent.abilities.shell && scripts.length > 0 &&
    `The agent may not run this skill's scripts (${listed(scripts, 3)}). ` +
      "If it needs them, and you trust them, give --allow-shell.",
  ].filter((caution) => typeof caution === "string");
}

/** A suite in the history whose name differs only in case, width or punctuation. */
function lookalikeOf(name: string, runs: EvalRunRecord[]): string | undefined {
  const fold = (text: string): string =>
    text.normalize("NFKC").toLowerCase().replace(/[\s._-]/g, "");
  const others = new Set(
    runs.filter(({ suiteName }) => suiteName !== name).map(({ suiteName }) => suiteName),
  );
  return [...others].find((other) => fold(other) === fold(name));
}
