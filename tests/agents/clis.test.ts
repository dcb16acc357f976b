// Every scenario, on every real CLI. To narrow it: deno task test:agents --filter claude
import { loadFixtures } from "./fixtures.ts";
import { failures } from "./scenarios/failures.ts";
import { isolation } from "./scenarios/isolation.ts";
import { offers } from "./scenarios/offers.ts";
import { permissions } from "./scenarios/permissions.ts";
import { transcripts } from "./scenarios/transcripts.ts";

for (const cli of await loadFixtures([])) {
  for (const scenarios of [transcripts, isolation, permissions, offers, failures]) {
    scenarios(cli, (name, run) => Deno.test(`${cli.name}: ${name}`, run));
  }
}
