import type { Abilities } from "../agents/agent.ts";
import { kindOfTool, type Recorder } from "../agents/recorder.ts";
import { installedPath, type Workspace } from "../agents/workspace.ts";
import { type Check, needsOf } from "../checks/registry.ts";
import { isTool } from "../checks/toolCalls.ts";
import { describeCall, toolCallsIn, type Transcript } from "../evals/trial.ts";
import { scriptsOf, type Skill } from "../skills/skill.ts";
import { basename, dirname, join, pathFrom } from "../support/paths.ts";
import { quoted } from "../support/text.ts";

/**
 * Returns a reason if the agent was kept from doing what the skill asks, such as running one of its
 * scripts. A failed trial then says nothing about the skill. Other denials do not count.
 */
export function hindranceIn(
  { hindrance, transcript }: Pick<Recorder, "hindrance" | "transcript">,
  skill: Skill | undefined,
  workspace: Workspace | undefined,
): string | undefined {
  if (hindrance !== undefined) return hindrance;
  if (!skill || !workspace?.skillFolder) return undefined;
  const { dir, files, skillFolder } = workspace;
  const scripts = scriptsOf(skill).map((path) => installedPath(skillFolder, path));
  const known = new Set([...files, ...transcript.files].map(({ path }) => path));
  const root = `${dir.replaceAll("\\", "/")}/`;

  function isScript(written: string): boolean {
    const path = written.startsWith(root) ? written.slice(root.length) : written;
    if (known.has(path)) return scripts.includes(path);
    // The folder is unknown after an earlier `cd` or in a variable, so compare only the path's end.
    const end = path.replace(/^(.*[$}>~][^/]*\/|(\.\.\/)+|\/)/, "");
    return scripts.some((script) =>
      `/${script}`.endsWith(`/${end}`) ||
      end.endsWith(`/${pathFrom(dirname(skillFolder), script).replace(/^(\.\.\/)+/, "")}`)
    );
  }

  const denied = toolCallsIn(transcript).filter(({ kind, status }) =>
    kind === "shell" && status === "denied"
  ).map(({ target, input }) => target ?? input).find((line) => pathsRunBy(line).some(isScript));
  return denied &&
    `the agent was denied the skill's script: ${quoted(denied)}. ` +
      "If you trust the skill, give --allow-shell.";
}

/**
 * Returns a reason if a check requires a tool that the agent was not allowed to use. A failed trial
 * then says nothing about the skill.
 */
export function withheldTool(
  checks: Check[],
  transcript: Transcript,
  { shell }: Pick<Abilities, "shell">,
): string | undefined {
  const calls = toolCallsIn(transcript);
  const required = checks.flatMap((check) => needsOf(check).requiredTools ?? []);
  for (const tool of required) {
    const isShell = kindOfTool(tool) === "shell";
    const advice = isShell
      ? "If you trust the skill, give --allow-shell."
      : "Use an agent that may call it, or drop the check.";
    const tried = calls.filter((call) => isTool(tool, call));
    const denied = tried.find(({ status }) => status === "denied");
    if (denied) {
      return "the agent was denied a tool that a check requires: " +
        `${quoted(describeCall(denied))}. ${advice}`;
    }
    // An agent that is not shown the shell never asks for it.
    if (isShell && !shell && !tried.some(({ status }) => status === "ok")) {
      return `a check requires the shell, which the agent may not use. ${advice}`;
    }
  }
}

/** Programs that are known not to run the files that they are given. Any other program might. */
const RUNS_NOTHING = new Set(
  ("cat head tail less more nl wc grep rg sed awk cut sort uniq diff cmp od xxd " +
    "ls stat file test echo printf cp mv rm touch git").split(" "),
);

/** The files that a command line might run. Each path takes any earlier `cd` into account. */
function pathsRunBy(line: string): string[] {
  const plain = line.replace(/\\\n/g, " ").replaceAll("\\", "/")
    .replace(/(?<!\S)\S*sh -l?c |\d?>&\d/g, " ")
    // The result of `$(...)` is unknown, so treat it like a variable.
    .replace(/\$\([^()]*\)(?="?\/)/g, "$$dir").replace(/["']/g, "");
  let folder = ".";
  const located = (path: string): string =>
    /^([/$~]|\w:)/.test(path) ? path : join(folder, path).replaceAll("\\", "/");

  return plain.split(/\|\||[;&\n()`]/).flatMap((pipeline) => {
    const stages = pipeline.split("|").map((stage) => stage.match(/[^\s<=,[\]]+/g) ?? [""]);
    const [program, operand = "~"] = stages[0];
    if (program === "cd") folder = located(operand);
    if (program === "cd" || stages.every(([name]) => RUNS_NOTHING.has(basename(name)))) return [];
    return stages.flatMap((words) =>
      words.flatMap((word, i) => {
        if (words[i - 1] === "-m") {
          const module = word.replaceAll(".", "/");
          return [`${module}.py`, `${module}/__main__.py`];
        }
        // A plain word, as in `npm run build`, is a file only if it comes first or follows a shell.
        return i === 0 || /[./]/.test(word) || /^(ba|z)?sh$/.test(words[i - 1]) ? [word] : [];
      })
    ).map(located);
  });
}
