import { assertEquals } from "@std/assert";
import { Buffer } from "node:buffer";
import { ECHO_SKILL, HISTORY, plainRecord, Project, SKILL, SUITE } from "../support/project.ts";

for (const order of ["LE", "BE"]) {
  const utf16 = (text: string) => {
    const bytes = Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
    return order === "LE" ? bytes : bytes.swap16();
  };

  Deno.test(`a skill, suite, config and history in UTF-16${order} are read, and no line is lost`, async () => {
    using project = new Project();
    project.write(".agenthood/config.json", { eval: { repeat: 2 } });
    (await project.eval(...ECHO_SKILL)).exits(0);
    const [first] = project.history();
    for (const path of [SKILL, SUITE, HISTORY, ".agenthood/config.json"]) {
      project.write(path, utf16(project.read(path)));
    }
    const outcomes = await Promise.all([1, 2].map(() => project.eval("--json", ...ECHO_SKILL)));
    assertEquals(outcomes.map((outcome) => outcome.exits(0).json.gate.verdict), ["pass", "pass"]);
    const [kept, ...added] = project.history();
    assertEquals(kept, first);
    assertEquals(
      added.map(({ skillHash, tasks }) => [skillHash, tasks]),
      [1, 2].map(() => [first.skillHash, first.tasks]),
    );
    assertEquals(project.files(".agenthood/evals/history"), [HISTORY]);
  });

  Deno.test(`UTF-8 lines that were appended to a UTF-16${order} history count too`, async () => {
    using project = new Project();
    const [a, b] = ["1.0.0-é", "2.0.0-é"].map((version) =>
      `${JSON.stringify(plainRecord(1, { version }))}\n`
    );
    project.write(HISTORY, Buffer.concat([utf16(a), Buffer.from(order === "LE" ? `\n${b}` : b)]));
    (await project.eval(...ECHO_SKILL)).exits(0);
    const lines = project.read(HISTORY).split("\n").filter(Boolean);
    assertEquals(lines.map((line) => JSON.parse(line).version), ["1.0.0-é", "2.0.0-é", "0.0.0"]);
  });

  Deno.test(`shards and results in UTF-16${order} are recorded`, async () => {
    using project = new Project();
    for (const i of [1, 2]) {
      const { stdout } = (await project.eval("--shard", `${i}/2`, ...ECHO_SKILL)).exits(0);
      project.write(`${i}.json`, utf16(stdout));
    }
    (await project.run("record", "demo", "1.json", "2.json")).exits(0);
    const cases = '<testcase name="a"/><testcase name="b"><failure/></testcase>';
    project.write(
      "r.xml",
      utf16(`<?xml version="1.0" encoding="UTF-16"?>\n<testsuite name="x">${cases}</testsuite>`),
    );
    (await project.run("record", "demo", "r.xml")).exits(0);
    assertEquals(project.history().map((run) => run.passRate), [1, 0.5]);
  });

  Deno.test(`a skill's UTF-16${order} file comes back from its snapshot byte for byte`, async () => {
    using project = new Project();
    const bytes = utf16("echo é\n");
    project.write("skills/demo/run.ps1", bytes);
    (await project.eval(...ECHO_SKILL)).exits(0);
    const stored = project.files(".agenthood/evals/snapshots/local/files")
      .map((path) => Deno.readFileSync(project.path(path)).toBase64());
    assertEquals(stored.includes(bytes.toString("base64")), true);
  });
}

Deno.test("a history whose lines end in CR alone is read, before and after an append", async () => {
  using project = new Project();
  project.write(HISTORY, [0.5, 1].map((rate) => `${JSON.stringify(plainRecord(rate))}\r`).join(""));
  (await project.eval(...ECHO_SKILL)).exits(0);
  const { runs } = (await project.eval("--history", "--json")).json;
  assertEquals(runs.map(({ passRate }: { passRate: number }) => passRate), [0.5, 1, 1]);
});
