import { escape } from "@std/html/entities";
import type { Result, SkippedSkill } from "../../engine/result.ts";
import { spentOn, type TaskRun } from "../../evals/run.ts";
import { excerpt } from "../../support/text.ts";
import { uniqueNames } from "../../support/values.ts";
import { explain } from "../result/explain.ts";
import { failureIn, failuresIn } from "../result/failures.ts";
import { inert } from "../text/inert.ts";

const MOST_ANSWER_CHARS = 10_000;

const xml = (text: string): string => escape(inert(text));

function element(name: string, attributes: Record<string, string | number>, content = ""): string {
  const open = name +
    Object.entries(attributes).map(([key, value]) => ` ${key}="${xml(`${value}`)}"`).join("");
  return content === "" ? `<${open}/>` : `<${open}>${content}</${name}>`;
}

const nested = (children: string[]): string => `\n${children.join("\n")}\n`;
const seconds = (tasks: TaskRun[]): string => (spentOn(tasks, "durationMs") / 1000).toFixed(3);

function totals(tasks: TaskRun[]): Record<string, string | number> {
  const failures = failuresIn(tasks);
  const errors = failures.filter(({ isError }) => isError).length;
  return { tests: tasks.length, failures: failures.length - errors, errors, time: seconds(tasks) };
}

/** JUnit XML, in which a task that was not judged is an error, not a failure. */
export function junitOf(results: Result[], skipped: SkippedSkill[]): string {
  const refused = skipped.map(({ member, error }) => {
    const trial = { status: "error" as const, error, durationMs: 0, tokens: 0 };
    return { member, tasks: [{ id: "suite", fingerprint: "", input: "", trials: [trial] }] };
  });
  const suites = [
    ...results.map((result) => {
      const { title, summary } = explain(result);
      const { member, suiteName, tasks } = result.run;
      return suite(suiteName, `${member}.${suiteName}`, tasks, `${title}: ${summary}`);
    }),
    ...refused.map(({ member, tasks }) => suite(member, member, tasks, "NOT RUN")),
  ];
  const all = [...results.map(({ run }) => run), ...refused].flatMap(({ tasks }) => tasks);
  const root = element("testsuites", { name: "skilltrack", ...totals(all) }, nested(suites));
  return `<?xml version="1.0" encoding="UTF-8"?>\n${root}\n`;
}

function suite(name: string, classname: string, tasks: TaskRun[], verdict: string): string {
  // Test case names must be unique, because GitLab drops a case whose name it has already seen.
  const unique = uniqueNames();
  const cases = tasks.map((task) => {
    const failure = failureIn(task);
    const answer = failure?.answer === undefined
      ? []
      : ["", "Answer:", inert(failure.answer).slice(0, MOST_ANSWER_CHARS)];
    const content = failure && element(
      failure.isError ? "error" : "failure",
      { message: excerpt(failure.reasons[0], 300) },
      xml([failure.title, ...failure.reasons, ...answer].join("\n")),
    );
    return element("testcase", {
      classname,
      name: unique(excerpt(task.id, 200)),
      time: seconds([task]),
    }, content);
  });
  return element(
    "testsuite",
    { name, ...totals(tasks) },
    nested([...cases, element("system-out", {}, xml(verdict))]),
  );
}
