// What isolation adds to a trial of each real CLI. Name CLIs as arguments to time only those.
import { loadFixtures } from "../agents/fixtures.ts";
import { PASS, Rig } from "../agents/rig.ts";
import { printTable } from "./table.ts";

const ROUNDS = 11;

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

const rows = [];
for (const cli of await loadFixtures(Deno.args)) {
  // The home has no skill, hook or MCP server, which would slow only the trial that loads them.
  await using rig = new Rig(cli, Object.values(cli.storedLogins)[0]);
  rig.model.script = [
    { tool: "read", path: `${cli.skillHome}/demo/SKILL.md` },
    { tool: "write", path: "out.md", content: "written\n" },
    PASS,
  ];
  /** From making the throwaway home to removing it, without skilltrack's own start. */
  const time = async (...flags: string[]): Promise<number> =>
    (await rig.eval("--no-record", "--json", ...flags)).exits(0).json.report.tasks[0].durationMs;
  const [own, isolated]: number[][] = [[], []];
  const turns = [
    async () => own.push(await time("--no-isolate")),
    async () => isolated.push(await time()),
  ];
  for (let round = 0; round <= ROUNDS; round++) {
    for (const turn of turns.reverse()) await turn();
  }
  // The first round fills the caches.
  for (const times of [own, isolated]) times.shift();
  const ratio = median(isolated.map((ms, round) => ms / own[round]));
  rows.push([
    cli.name,
    ...[own, isolated].map((ms) => `${median(ms).toFixed(0)} ms`),
    ratio.toFixed(2),
  ]);
}
printTable(["CLI", "`--no-isolate`", "Isolated", "Ratio"], rows);
