// Running a suite: beside a peer, on a slow model, and at large sizes.
import { delay } from "@std/async/delay";
import { Project } from "../../support/project.ts";
import type { ModelServer } from "../../support/server.ts";
import { cli, evalOn, floor, source } from "./contenders.ts";
import { measure, report } from "./measure.ts";
import { projectOf } from "./projects.ts";
import { standIn } from "./standIn.ts";

const PEER = "agent-skills-eval";
const PEER_GRADE = JSON.stringify({
  assertion_results: [{ text: "is kind", passed: true, evidence: "it is" }],
});

const callsFloor = ({ url }: ModelServer, tasks: number, concurrency: number) =>
  floor("the same calls from a bare script", "calls.ts", url, `${tasks}`, `${concurrency}`);

function findPeer(given?: string): string | undefined {
  if (given) return Deno.realPathSync(given);
  for (const dir of Deno.env.get("PATH")!.split(":")) {
    try {
      return Deno.realPathSync(`${dir}/${PEER}`);
    } catch {
      // It may be in the next folder.
    }
  }
}

export async function run(peerPath?: string) {
  await using server = standIn(({ user }) =>
    user.startsWith("You are grading") ? PEER_GRADE : undefined
  );
  using project = projectOf(20);
  await project.commit();
  Object.assign(project.env, { PATH: Deno.env.get("PATH"), OPENAI_API_KEY: "stand-in-key" });
  const contenders = [
    evalOn(server, "`skilltrack eval`"),
    source("the same, from source", "main.ts", "eval", "demo", ...server.flags()),
    callsFloor(server, 20, 4),
  ];
  const peer = findPeer(peerPath);
  if (peer) {
    const args = `skills --base-url ${server.url}/v1 --target m --judge m --concurrency 4 ` +
      "--workspace out --no-report --log-format silent";
    contenders.push({ name: PEER, command: [peer, ...args.split(" ")] });
  }
  report("20 tasks, 4 at a time, on an instant model", await measure(project, contenders, 31));
}

export async function schedule() {
  await using server = standIn(() => delay(100).then(() => undefined));
  using project = projectOf(200);
  report("200 tasks, 16 at a time, at 100 ms a call", [
    { name: "ideal: 400 calls over 16 slots", ms: 2500 },
    ...await measure(project, [
      evalOn(server, "`skilltrack eval`", "--concurrency", "16"),
      callsFloor(server, 200, 16),
    ], 3),
  ]);
}

export async function scale() {
  await using server = standIn();
  const rows = [];
  for (const tasks of [1000, 10_000]) {
    using project = projectOf(tasks);
    const contender = { ...evalOn(server, `${tasks} tasks`), prepare: () => project.seed() };
    rows.push(...await measure(project, [contender], 3));
  }
  report("Large suites, on an instant model", rows);
}

export async function answers() {
  const rows = [];
  for (const tasks of [12, 120]) {
    using project = new Project(tasks);
    project.write("answer", "A long answer, line after line.\n".repeat(5e6 / 32));
    const prepare = () => project.files(".agenthood").forEach((path) => project.remove(path));
    const run = cli(`${tasks} answers`, "eval", "demo", "--command", "cat answer", "--json");
    rows.push(...await measure(project, [{ ...run, prepare }], 3));
  }
  report("Answers of 5 MB each, with `--json`", rows);
}
