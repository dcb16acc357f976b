// The CLIs that run in a throwaway home refresh a login themselves here, at a scripted service.
import { assert, assertEquals } from "@std/assert";
import { CLI, outcomeOf, until } from "../support/project.ts";
import { configure, fixture as codex } from "./clis/codex.ts";
import { fixture as gemini, logInWithGoogle } from "./clis/gemini.ts";
import type { Fixture, User } from "./fixture.ts";
import { PASS, Rig } from "./rig.ts";

function jwt(name: string, expiresInMs: number) {
  const claims = {
    name,
    exp: Math.floor((Date.now() + expiresInMs) / 1000),
    "https://api.openai.com/auth": { chatgpt_account_id: "me", chatgpt_plan_type: "plus" },
  };
  const encoded = btoa(JSON.stringify(claims)).replaceAll("=", "").replaceAll("+", "-");
  return `e30.${encoded.replaceAll("/", "_")}.made-up`;
}

const FRESH = jwt("fresh", 864_000_000);

const EXPIRED_LOGINS = [{
  cli: codex,
  file: "home/.codex/auth.json",
  logIn(user: User) {
    user.env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = `${user.url}/token`;
    configure(user, `chatgpt_base_url = "${user.url}/backend-api"`);
    const stale = jwt("stale", -60_000);
    user.write(".codex/auth.json", {
      auth_mode: "chatgpt",
      last_refresh: "2020-01-01T00:00:00Z",
      tokens: {
        id_token: stale,
        access_token: stale,
        refresh_token: "refresh-0",
        account_id: "me",
      },
    });
  },
}, {
  cli: gemini,
  file: "home/.gemini/oauth_creds.json",
  logIn: (user: User) => logInWithGoogle(user, "stale", -60_000),
}];

/** Adds a service that takes the first refresh token once, and no other. */
function withTokenService(cli: Fixture) {
  const service = { asked: 0 };
  const other = (path: string, body: string) => {
    if (path !== "/token") return cli.protocol.other?.(path, body);
    return service.asked++ === 0
      ? Response.json({ access_token: FRESH, refresh_token: "refresh-1", expires_in: 86_400 })
      : Response.json({ error: { code: "refresh_token_reused" } }, { status: 401 });
  };
  return { service, fixture: { ...cli, protocol: { ...cli.protocol, other } } };
}

const isFresh = ({ headers }: { headers: Headers }) =>
  headers.get("authorization") === `Bearer ${FRESH}`;

for (const { cli, file, logIn } of EXPIRED_LOGINS) {
  Deno.test(`${cli.name}: trials that all refresh at once leave the user logged in`, async () => {
    await using rig = new Rig(withTokenService(cli).fixture, logIn);
    rig.tasks("One.", "Two.", "Three.");
    rig.model.script = (request) => isFresh(request) ? PASS : { failure: "badKey" };
    // One that loses the race may be unjudged, but it does not fail.
    assert([0, 3].includes((await rig.eval("--concurrency", "3")).code));
    assert(rig.project.read(file).includes(FRESH));
    (await rig.eval("--only", "t0")).exits(0);
  });

  for (const signal of ["SIGINT", "SIGKILL"] as const) {
    Deno.test(`${cli.name}: a refresh reaches a later trial, and outlasts ${signal}`, async () => {
      const { service, fixture } = withTokenService(cli);
      await using rig = new Rig(fixture, logIn);
      const released = Promise.withResolvers<typeof PASS>();
      rig.model.script = () => rig.model.requests.length === 1 ? released.promise : PASS;
      const first = rig.project.spawn([...CLI, "eval", "demo", "--agent", cli.name, "--no-record"]);
      try {
        await until(() => rig.model.requests.length > 0);
        (await rig.eval()).exits(0);
      } finally {
        first.kill(signal);
        await outcomeOf(first);
        released.resolve(PASS);
      }
      assertEquals([service.asked, rig.model.requests.map(isFresh)], [1, [true, true]]);
      assert(rig.project.read(file).includes(FRESH));
      if (cli === gemini) assertEquals(Deno.statSync(rig.project.path(file)).mode! & 0o77, 0);
    });
  }
}
