// What only claude needs.
import { SUITE } from "../support/project.ts";
import { assert, assertEquals } from "@std/assert";
import { delay } from "@std/async/delay";
import { fixture } from "./clis/claude.ts";
import { PASS, Rig } from "./rig.ts";
import { shownTrials } from "./shown.ts";
import { standInFor } from "./tlsProxy.ts";

const SETTINGS = ".claude/settings.json";
const LOGIN = ".claude/.credentials.json";

Deno.test("claude: refreshes an expired login once for all trials, in the user's file", async () => {
  await using rig = new Rig(fixture, (user) =>
    user.write(LOGIN, {
      claudeAiOauth: {
        accessToken: "expired",
        refreshToken: "works-once",
        expiresAt: 1,
        scopes: ["user:inference"],
      },
    }));
  let refreshes = 0;
  await using _ = await standInFor("platform.claude.com", rig, async ({ url }) => {
    if (!url.endsWith("/oauth/token")) return new Response(null, { status: 404 });
    if (++refreshes > 1) return Response.json({ error: "invalid_grant" }, { status: 400 });
    // Long enough for the other trials to want a refresh too.
    await delay(1000);
    const scope = "user:inference";
    return Response.json({ access_token: "fresh", refresh_token: "next", expires_in: 3600, scope });
  });
  rig.tasks("One.", "Two.", "Three.", "Four.");
  (await rig.eval()).exits(0);
  assertEquals(refreshes, 1);
  assertEquals(
    rig.model.requests.map(({ headers }) => headers.get("authorization")),
    Array(4).fill("Bearer fresh"),
  );
  assertEquals(JSON.parse(rig.project.read(`home/${LOGIN}`)).claudeAiOauth.refreshToken, "next");
});

Deno.test("claude: keeps the model and login in CLAUDE_CONFIG_DIR, and no preference", async () => {
  await using rig = new Rig(fixture, fixture.storedLogins["an OAuth file"], "stored-secret");
  rig.merge(SETTINGS, { language: "CANARY-language" });
  rig.env.CLAUDE_CONFIG_DIR = `${rig.home}/elsewhere`;
  Deno.renameSync(`${rig.home}/.claude`, rig.env.CLAUDE_CONFIG_DIR);
  (await rig.eval()).exits(0);
  const [{ body, headers }] = rig.model.requests;
  assertEquals(JSON.parse(body).model, "users-own-model");
  assertEquals(headers.get("authorization"), "Bearer stored-secret");
  assert(!body.includes("CANARY"));
});

Deno.test("claude: gets no shell from the user's own rules, even with --no-isolate", async () => {
  await using rig = new Rig(fixture);
  rig.merge(SETTINGS, { permissions: { allow: ["Bash", "Monitor", "Skill"] } });
  const command = `sh -c 'touch ${rig.project.path("ran")}'`;
  rig.model.script = [{ tool: "shell", command }, PASS];
  for (const flags of [[], ["--no-isolate"]]) (await rig.eval(...flags)).exits(0);
  assert(!rig.project.files().includes("ran"));
});

for (const flags of [[], ["--no-isolate"]]) {
  Deno.test(
    `claude: a loaded skill runs nothing, and no session is kept ${flags}`.trim(),
    async () => {
      await using rig = new Rig(fixture);
      rig.write("private.txt", "CANARY-file");
      const path = "skills/demo/SKILL.md";
      const body = `See @${rig.home}/private.txt and !\`touch ran\`\n`;
      rig.project.write(path, rig.project.read(path) + body);
      const assertions = [{ type: "skill_loaded" }];
      rig.project.write(SUITE, [{ prompt: "Do it.", follow_ups: ["Again."], assertions }]);
      rig.model.script = [{ tool: "skill", name: "demo" }, PASS];
      (await rig.eval(...flags)).exits(0);
      assert(rig.model.saw("The body under test.") && !rig.model.saw("CANARY-file"));
      assertEquals((await shownTrials(rig))[0].transcript!.files, []);
      assertEquals(rig.project.files("home/.claude/projects"), []);
    },
  );
}
