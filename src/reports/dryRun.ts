import type { Flags } from "../cli/flags.ts";
import type { Refusal } from "../evals/result.ts";
import { attachedTo } from "../suites/attachments.ts";
import { needsJudge } from "../suites/suite.ts";
import { EXIT } from "../support/errors.ts";
import { sum } from "../support/numbers.ts";
import { shown } from "../support/paths.ts";
import { counted, excerpt, listed } from "../support/text.ts";
import { cautionsFor } from "../workflow/announce.ts";
import type { Start } from "../workflow/evaluate.ts";
import {
  clipped,
  hanging,
  labelled,
  type Line,
  paragraphs,
  toned,
} from "./layout.ts";
import { printJson, stdout } from "./screen.ts";

/** Lists what a run would do, and what it would cost. */
export function printDryRun(
  starts: Start[],
  refusals: Refusal[],
  flags: Flags,
): number {
  const outlines = starts.map(outlineOf);
  if (!flags.json) {
    const total = `${
      counted(sum(outlines.map(({ calls }) => calls.total)), "model call")
    } in all.`;
    const sections = outlines.map((
      outline,
    ) => [
      ...flags.all ? [toned("strong", `== ${outline.member}`)] : [],
      ...linesOf(outline, stdout.columns),
    ]);
    stdout.print(paragraphs([...sections, flags.all ? [total] : []]));
  } else if (!flags.all) printJson(outlines[0]);
  else {printJson({
      taskCount: outlines.flatMap(({ tasks }) => tasks).length,
      results: outlines,
      refused: refusals,
    });}
  return refusals.length > 0 ? EXIT.badInput : EXIT.pass;
}

interface Outline {
  member: string;
  version: string;
  skillHash: string;
  suiteName: string;
  suitePath: string;
  agent: string | null;
  judge: string | null;
  taskCount: number;
  checkCount: number;
  calls: { agent: number; judge: number; total: number };
  notes: string[];
  tasks: {
    id: string;
    input: string;
    tags: string[];
    files: string[];
    metrics: string[];
    checks: { label: string; kind: string; command?: string }[];
  }[];
}

function outlineOf({ plan, resumed }: Start): Outline {
  const { tasks, skill, against, settings, models } = plan;
  const trials = settings.repeat *
    (against && against.skill?.hash !== skill.hash ? 2 : 1);
  const kept = Map.groupBy(
    resumed.filter(({ number }) => number < settings.repeat),
    ({ task }) => task,
  );
  const callsFor = (some: typeof tasks): number =>
    some.reduce(
      (calls, task) =>
        calls + Math.max(0, trials - (kept.get(task.fingerprint)?.length ?? 0)),
      0,
    );
  const [agent, judge] = [callsFor(tasks), callsFor(tasks.filter(needsJudge))];
  return {
    member: plan.member.name,
    version: skill.version,
    skillHash: skill.hash,
    suiteName: plan.suite.name,
    suitePath: shown(plan.suitePath),
    agent: models?.agent.description ?? null,
    judge: models?.judge?.description ?? null,
    taskCount: tasks.length,
    checkCount: tasks.flatMap(({ checks }) => checks).length,
    calls: { agent, judge, total: agent + judge },
    notes: cautionsFor(plan),
    tasks: tasks.map((task) => ({
      id: task.id,
      input: task.input,
      tags: task.tags,
      files: attachedTo(task, skill).map(({ path }) => path),
      metrics: task.metrics,
      checks: task.checks.map(({ label, test }) => ({
        label,
        kind: test.kind,
        ...(test.kind === "command" && { command: test.command }),
      })),
    })),
  };
}

function linesOf(outline: Outline, columns: number): Line[] {
  const { calls } = outline;
  const row = (label: string, text: string): Line[] =>
    text ? hanging(toned("faint", `  ${label.padEnd(9)}`), text, columns) : [];
  const tasks = outline.tasks.flatMap((
    { id, input, files, metrics, checks },
  ) => [
    clipped(toned("strong", `${id}  ${excerpt(input, 100)}`), columns),
    ...row("files", listed(files)),
    ...checks.flatMap(({ label, kind, command }) =>
      command
        ? row("runs", command)
        : row(kind === "prose" ? "judge" : "machine", label)
    ),
    ...row("judge", metrics.join(", ")),
  ]);
  const rows: [string, string][] = [
    ["Skill", `${outline.member} ${outline.version}`],
    [
      "Suite",
      `${outline.suitePath}: ${counted(outline.taskCount, "task")}, ${
        counted(outline.checkCount, "check")
      }`,
    ],
    ["Agent", outline.agent ?? "none chosen yet"],
    [
      "Judge",
      outline.judge ?? (calls.judge > 0 ? "none chosen yet" : "none needed"),
    ],
    ...outline.notes.map((note): [string, string] => ["Note", note]),
    [
      "Calls",
      `${
        counted(calls.total, "model call")
      }: ${calls.agent} to the agent and ${calls.judge} to the judge. Checking a drop takes more.`,
    ],
  ];
  return paragraphs([tasks, labelled(rows, columns)]);
}
