import { basename, join } from "../support/paths.ts";

/** Programs that take a file and do not run it. Any other might, which leaves a trial unjudged. */
const RUNS_NOTHING = new Set(
  ("cat head tail less more nl wc grep rg sed awk cut sort uniq diff cmp od xxd " +
    "ls stat file test echo printf cp mv rm touch git").split(" "),
);

/** The files that a command line may run, each from the folder that the line had changed to. */
export function pathsRunBy(line: string): string[] {
  const plain = line.replace(/\\\n/g, " ").replaceAll("\\", "/")
    .replace(/(?<!\S)\S*sh -l?c |\d?>&\d/g, " ")
    // What a substitution gives is as unknown as a variable.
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
        // A plain word, as in `npm run build`, names a file only to a shell.
        return i === 0 || /[./]/.test(word) || /^(ba|z)?sh$/.test(words[i - 1]) ? [word] : [];
      })
    ).map(located);
  });
}
