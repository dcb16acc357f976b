import { callProgram, exitError } from "../agents/command.ts";
import { entryAt, variablesFor, type Workspace } from "../agents/workspace.ts";
import type { Transcript } from "../evals/trial.ts";
import { isFile, writeTree } from "../support/files.ts";
import { isInside, join, resolve } from "../support/paths.ts";
import { type Exited, onlyAllowedVariables } from "../support/process.ts";
import { inShell } from "../support/shell.ts";
import { withTempDir } from "../support/tempDir.ts";
import { quoted } from "../support/text.ts";
import { tryJson } from "../support/values.ts";
import { type CheckKind, type CheckResult, requiredKey, type TrialEvidence } from "./kind.ts";
import { requireToolCalls } from "./toolCalls.ts";

/** What a shell prints when it cannot find a script. Either group holds the script's path. */
const MISSING_SCRIPT = /: (\S*\/\S+): (?:not found|No such file)|^\S*sh: (\S+): No such file/m;
/** How many characters at the end of the output are searched for that message. */
const OUTPUT_READ = 1000;

/** A shell command exits with 0. */
export const commandCheck: CheckKind<{ command: string }> = {
  parse: { command: { read: (assertion) => ({ command: requiredKey(assertion, "target") }) } },
  label: ({ command }, negated) => `${quoted(command)} ${negated ? "fails" : "succeeds"}`,
  frozen: ({ command }) => ({ command }),
  needs: ({ command }) => ({ command }),
  run: ({ command }, trial) => testCommand(command, trial),
};

/** Runs a suite's command in the workspace, without the user's keys. */
async function testCommand(command: string, trial: TrialEvidence): Promise<CheckResult> {
  const { taskId, answer, transcript, skill, meter } = trial;
  const workspace = trial.workspace!;
  if (command.includes("SKILLTRACK_TRANSCRIPT")) requireToolCalls(transcript);
  const root = entryAt(workspace, ".");
  if (!root?.isDirectory || root.isUnreadable) {
    return { holds: undefined, reason: "the agent removed its workspace, or left it unreadable" };
  }
  // Authors write commands as if run from the skill's folder, such as `node --check scripts/x.js`.
  // So the skill's files are copied in, where they overwrite nothing.
  const taken = new Set([...Deno.readDirSync(workspace.dir)].map(({ name }) => name));
  writeTree(workspace.dir, skill?.files.filter(({ path }) => !taken.has(path.split("/")[0])) ?? []);

  // These files go in a new folder, where the agent cannot have left a file or a link in their
  // place.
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

/**
 * The transcript as JSON lines, in the same form in which a `--command` agent reports its calls.
 */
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
  // If the script exists, then it is its interpreter that is not installed.
  return !isInside(dir, script) || isFile(script);
}
