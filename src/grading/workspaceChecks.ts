import { globToRegExp } from "@std/path/posix/glob-to-regexp";
import type { Meter } from "../agents/model.ts";
import { callProgram, exitError } from "../agents/program.ts";
import { variablesFor, type Workspace } from "../agents/workspace.ts";
import { entriesIn, type Entry, entryAt } from "../agents/workspaceFiles.ts";
import type { Test } from "../evals/task.ts";
import type { FileChange, Transcript } from "../evals/transcript.ts";
import type { Skill } from "../skills/skill.ts";
import { onlyAllowedVariables } from "../support/environment.ts";
import { isFile, readBytes, withLf } from "../support/files.ts";
import { LIMITS } from "../support/limits.ts";
import { isAt, isInside, join, resolve } from "../support/paths.ts";
import type { Exited } from "../support/process.ts";
import { inShell } from "../support/shell.ts";
import { withTempDir } from "../support/tempDir.ts";
import { listed } from "../support/text.ts";
import { writeTree } from "../support/tree.ts";
import { tryJson } from "../support/values.ts";
import type { CheckResult } from "./checkResult.ts";
import { invisibleCause } from "./invisible.ts";
import { isFound } from "./search.ts";
import { requireToolCalls } from "./toolChecks.ts";

/** How a shell names a path that it was to run, or a file that it was to read. */
const MISSING_SCRIPT = /: (\S*\/\S+): (?:not found|No such file)|^\S*sh: (\S+): No such file/m;
const OUTPUT_READ = 1000;
/** What is in these was installed, not written. */
const PACKAGE_FOLDERS = ["node_modules", ".venv"];

export async function testFile(
  test: Extract<Test, { kind: "file" }>,
  negated: boolean,
  workspace: Workspace,
  changes: FileChange[],
): Promise<CheckResult> {
  const { search, count = 1 } = test;
  const wantsFiles = search !== undefined || test.count !== undefined || test.entry === "new";
  // A package's files earn no pass and are not searched, but they do exist.
  const closed = negated && !search ? [".git"] : [".git", ...PACKAGE_FOLDERS];
  const matches = test.paths.flatMap((path) => entriesMatching(path, workspace, closed))
    .filter(({ path }) =>
      test.entry !== "new" || !workspace.files.some((old) => isAt(path, old.path))
    );
  const unreadable = matches.filter(({ isUnreadable }) => isUnreadable).map(({ path }) => path);
  const entries = matches.filter(({ isDirectory, isUnreadable }) =>
    !isUnreadable && (test.entry === "folder" ? isDirectory : !(wantsFiles && isDirectory))
  );
  if (entries.length === 0 && unreadable.length === 0) {
    const written = changes.filter(({ change }) => change !== "deleted").map(({ path }) => path);
    return {
      holds: search ? undefined : false,
      reason:
        `${test.paths.join(" or ")} is not ${
          test.entry === "new" ? "among the new files" : "in the workspace"
        }; ` +
        `the agent wrote ${listed(written) || "no file"}`,
    };
  }
  let found = 0;
  let reason: string | undefined;
  for (const { path, real } of entries) {
    const text = search ? searchableText(real) : "";
    if (!search || await isFound(search, text)) found++;
    else if (!negated) reason ??= await invisibleCause(path, text, (seen) => isFound(search, seen));
  }
  if (negated && !search && found >= count) {
    reason = `the workspace has ${listed(entries.map(({ path }) => path), 3)}`;
  } else if (found >= count) reason = undefined;
  // To lock a file away must not pass "does not contain".
  return found < count && unreadable.length > 0
    ? { holds: undefined, reason: `the agent left ${listed(unreadable)} unreadable` }
    : { holds: found >= count, reason };
}

/** A stray byte must not hide the rest of a file from "does not contain". */
function searchableText(path: string): string {
  return withLf(new TextDecoder().decode(readBytes(path, LIMITS.skillBytes)));
}

/** A glob looks inside a folder of a `closed` name only if it names that folder. */
export function entriesMatching(path: string, workspace: Workspace, closed: string[]): Entry[] {
  // A name such as `[id].ts` is a file before it is a glob.
  const exact = entryAt(workspace, path);
  if (exact) return [exact];
  // A name with an accent may be on disk in another form.
  if (!/[*?[{]|\P{ASCII}/u.test(path)) return [];
  const wanted = path.normalize();
  const glob = globToRegExp(wanted);
  const isMatch = (name: string): boolean => name === wanted || glob.test(name);
  const named = path.split(/[/{},]/);
  // The skill, its linked files and the folders that lead to them are not the agent's work.
  const home = workspace.skillFolder;
  const isInstalled = ({ path }: Entry): boolean =>
    home !== undefined &&
    (isAt(path, home) || [home, ...workspace.linked].some((own) => isAt(own, path)));
  // What cannot be opened may hold a match, if it lies on the way to one.
  const start = path.slice(0, path.search(/[*?[{]/));
  const mayHide = ({ path, isUnreadable, isDirectory }: Entry): boolean =>
    Boolean(isUnreadable) && isDirectory &&
    (path === "." || path.startsWith(start) || start.startsWith(`${path}/`));
  return entriesIn(workspace, closed.filter((name) => !named.includes(name))).filter((entry) =>
    (isMatch(entry.path.normalize()) || mayHide(entry)) && !isInstalled(entry)
  );
}

/** Runs a suite's command in the workspace, without the user's keys. */
export async function testCommand(
  command: string,
  { taskId, answer, transcript }: { taskId: string; answer: string; transcript: Transcript },
  workspace: Workspace,
  skill: Skill | undefined,
  meter: Meter,
): Promise<CheckResult> {
  if (command.includes("SKILLTRACK_TRANSCRIPT")) requireToolCalls(transcript);
  const root = entryAt(workspace, ".");
  if (!root?.isDirectory || root.isUnreadable) {
    return { holds: undefined, reason: "the agent removed its workspace, or left it unreadable" };
  }
  // Authors write `node --check scripts/x.js`, from the skill's own folder.
  const taken = new Set([...Deno.readDirSync(workspace.dir)].map(({ name }) => name));
  writeTree(workspace.dir, skill?.files.filter(({ path }) => !taken.has(path.split("/")[0])) ?? []);

  // The folder is new, so the agent cannot have left anything in these files' places.
  const exited = await withTempDir((dir) => {
    const env = {
      ...onlyAllowedVariables(),
      ...variablesFor(workspace, taskId),
      SKILLTRACK_ANSWER: join(dir, "answer.txt"),
      SKILLTRACK_TRANSCRIPT: join(dir, "transcript.jsonl"),
    };
    Deno.writeTextFileSync(env.SKILLTRACK_ANSWER, meter.secrets.redact(answer));
    if (transcript.reportsTools) {
      Deno.writeTextFileSync(env.SKILLTRACK_TRANSCRIPT, linesOf(transcript));
    }
    return callProgram(inShell(command), { stdin: "", cwd: workspace.dir, env }, meter);
  });
  const failure = exitError("the check's command", exited);
  if (lacksProgram(exited, workspace)) throw failure;
  return exited.code === 0 ? { holds: true } : { holds: false, reason: failure.message };
}

/** A step a line, with each call in the form in which a command reports one. */
function linesOf({ steps }: Transcript): string {
  return steps.map((step) =>
    step.type === "tool" ? { ...step, input: tryJson(step.input) ?? step.input } : step
  ).map((step) => `${JSON.stringify(step)}\n`).join("");
}

/**
 * Whether a program is not installed, which is no fault of the agent. The shell
 * exits 127 for that, but also for a script that the agent should have written.
 */
function lacksProgram({ code, stdout, stderr }: Exited, { dir }: Workspace): boolean {
  if (code !== 127) return false;
  const said = MISSING_SCRIPT.exec(`${stdout}\n${stderr}`.slice(-OUTPUT_READ));
  if (!said) return true;
  const script = resolve(dir, said[1] ?? said[2]);
  // One that is there lacks its interpreter.
  return !isInside(dir, script) || isFile(script);
}
