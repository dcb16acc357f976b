// Ways in which a regression could get past the gate, or a sound edit be stopped by it.
import { assert, assertEquals } from "@std/assert";
import { ECHO_SKILL, ids, Project, task } from "../support/project.ts";
import { ModelServer } from "../support/server.ts";

/** Passes what the skill's text allows, and words each answer anew, as a real model does. */
const WORDY = ["--command", 'cat "$SKILLTRACK_SKILL"; echo $$'];
const STRONG = ["--command", `cat "$SKILLTRACK_SKILL"; echo "${ids(10).map((id) => `[${id}]`)}"`];
const WEAK = ["--command", 'grep "t[0-2]" "$SKILLTRACK_SKILL"'];

const REWORDINGS = {
  "a full stop in its prompt": (id: string) => task(id, { input: `${id}.` }),
  "one more check": (id: string) =>
    task(id, { assertions: [...task(id).assertions, { type: "contains", target: "demo" }] }),
};

for (const [name, reworded] of Object.entries(REWORDINGS)) {
  Deno.test(`a broken task is a regression, though it has ${name}`, async () => {
    using project = new Project(10);
    (await project.eval(...WORDY)).exits(0);
    project.skill(ids(1));
    project.suite([task("t0"), ...ids(9, 1).map(reworded)]);
    (await project.eval(...WORDY, "--confirm", "never", "--no-record")).exits(1);
    for (const _try of [1, 2]) {
      (await project.eval(...WORDY)).exits(1).says("90.0 points below iteration 1", "The edit");
    }
    project.remove(".agenthood/evals/snapshots");
    (await project.eval(...WORDY)).exits(1);
  });
}

Deno.test("hard tasks that come with an edit are no regression, and are tried on the old version once", async () => {
  using project = new Project();
  (await project.eval(...WORDY)).exits(0);
  project.skill(ids(4), "Harmless.");
  project.suite(ids(10).map((id) => task(id)));
  for (const extraTrials of [6, 0]) {
    assertEquals(
      (await project.eval(...WORDY, "--json")).exits(0).json.gate.extraTrials,
      extraTrials,
    );
  }
});

/** Breaks the first `count` of ten tasks, and rewords them. */
function breakAndReword(project: Project, count: number) {
  project.skill(ids(10 - count, count));
  project.suite(ids(10).map((id, i) => task(id, i < count ? { input: `${id}.` } : {})));
}

Deno.test("tasks that are broken and reworded one at a time add up to a regression", async () => {
  using project = new Project(10);
  (await project.eval(...WORDY)).exits(0);
  breakAndReword(project, 1);
  (await project.eval(...WORDY)).exits(0).says("Failing, and not compared: t0.");
  breakAndReword(project, 2);
  (await project.eval(...WORDY)).exits(1).says("20.0 points below iteration 1");
});

Deno.test("a pass that could not try the old version does not clear reworded tasks", async () => {
  using project = new Project(10);
  (await project.eval(...WORDY)).exits(0);
  breakAndReword(project, 4);
  (await project.eval(...WORDY, "--confirm", "never")).exits(0).says("not compared: t0, t1");
  (await project.eval(...WORDY, "--max-calls", "11")).exits(3)
    .says("but the extra trials were cut short");
  (await project.eval(...WORDY)).exits(1).says("40.0 points below iteration 1");
});

Deno.test("tasks that were made harder before an edit are not held against it", async () => {
  using project = new Project();
  (await project.eval(...WORDY)).exits(0);
  project.suite(ids(4, 3).map((id) => task(id)));
  (await project.eval(...WORDY)).exits(0);
  project.skill(ids(4), "Harmless.");
  assertEquals((await project.eval(...WORDY, "--json")).exits(0).json.gate.extraTrials, 0);
});

Deno.test("a pass on a rewritten suite holds when the old version can no longer be run", async () => {
  using project = new Project();
  (await project.eval(...WORDY)).exits(0);
  project.skill(ids(4), "Harmless.");
  project.suite(ids(4, 3).map((id) => task(id)));
  (await project.eval(...WORDY)).exits(0);
  project.remove(".agenthood/evals/snapshots");
  (await project.eval(...WORDY)).exits(0);
});

Deno.test("one run of a stronger agent does not fail the usual one", async () => {
  using project = new Project(10);
  project.skill(ids(6));
  for (const agent of [ECHO_SKILL, STRONG, ECHO_SKILL]) (await project.eval(...agent)).exits(0);
});

Deno.test("a new agent is held to the last one, and its accept leaves that one's bar", async () => {
  using project = new Project(10);
  (await project.eval(...ECHO_SKILL)).exits(0);
  for (const _try of [1, 2]) (await project.eval(...WEAK)).exits(1).says("the agent changed");
  (await project.run("accept", "demo")).exits(0);
  (await project.eval(...WEAK)).exits(0);
  project.skill(ids(6));
  (await project.eval(...ECHO_SKILL)).exits(1).says("below iteration 1");
});

Deno.test("a regression against a better branch is not held against the history", async () => {
  using project = new Project();
  await project.commit();
  project.skill(ids(3));
  (await project.eval(...WORDY)).exits(0);
  (await project.eval(...WORDY, "--against", "main")).exits(1);
  (await project.eval(...WORDY)).exits(0);
  (await project.eval(...WORDY, "--against", "main")).exits(1);
});

Deno.test("one run that is off is no regression", async () => {
  await using server = new ModelServer();
  using project = new Project(20);
  for (const _run of [1, 2]) (await project.eval(...server.flags())).exits(0);
  const off = new Set(ids(9));
  server.handler = ({ user }) => off.delete(user) ? "oops" : undefined;
  const { stdout } = (await project.eval(...server.flags())).exits(0).says("that drop is noise");
  assert(!stdout.includes("Broken"), stdout);
});

Deno.test("a task that flakes beside a broken one is not called broken", async () => {
  await using server = new ModelServer();
  using project = new Project(10);
  for (const _run of [1, 2]) (await project.eval(...server.flags())).exits(0);
  project.skill(ids(8));
  const flaky = new Set(["t0"]);
  server.handler = ({ user }) => flaky.delete(user) ? "oops" : undefined;
  const { gate } = (await project.eval(...server.flags(), "--json")).exits(1).json;
  assertEquals([gate.broken, gate.flaky], [["t8", "t9"], ["t0"]]);
});

Deno.test("nothing is fixed in an unchanged skill", async () => {
  await using server = new ModelServer();
  using project = new Project();
  const flaky = new Set(["t0"]);
  server.handler = ({ user }) => flaky.delete(user) ? "oops" : undefined;
  (await project.eval(...server.flags())).exits(0);
  const { gate } = (await project.eval(...server.flags(), "--confirm", "always", "--json")).json;
  assertEquals([gate.fixed, gate.gain, gate.extraTrials], [[], "untested", 0]);
});

Deno.test("a gain costs nothing unless it is to be confirmed", async () => {
  using project = new Project();
  project.skill(ids(3));
  (await project.eval(...WORDY)).exits(0);
  project.skill(ids(4));
  const { gate } = (await project.eval(...WORDY, "--no-record", "--json")).exits(0).json;
  assertEquals([gate.gain, gate.extraTrials, gate.fixed], ["untested", 0, []]);
  const { stdout } = (await project.eval(...WORDY, "--confirm", "always")).exits(0);
  assert(/Fixed +t3\n[^]*The gain is confirmed/.test(stdout), stdout);
});

Deno.test("a pass within the threshold names what now fails, and numbers read as tasks", async () => {
  using project = new Project(20);
  project.suite(ids(20).map((id, i) => task(id, { id: `${i}` })));
  (await project.eval(...WORDY)).exits(0);
  project.skill(ids(18));
  const { stdout } = (await project.eval(...WORDY)).exits(0);
  assert(stdout.endsWith("Now failing: tasks 18 and 19.\n"), stdout);
});
