import { assert, assertEquals } from "@std/assert";
import { plantCanaries } from "../canaries.ts";
import type { Scenarios } from "../fixture.ts";
import { filesAtHome, PASS, Rig } from "../rig.ts";

const sent = (rig: Rig, secret: string) =>
  [...rig.model.requests.at(-1)!.headers.values()].some((value) => value.includes(secret));

export const isolation: Scenarios = (cli, test) => {
  test("sees nothing personal, and leaves nothing in the home", async () => {
    await using rig = new Rig(cli);
    const leaked = plantCanaries(rig);
    const [home, temp] = [filesAtHome(rig), rig.project.files("temp")];
    if (cli.has.includes("skill")) rig.model.script = [{ tool: "skill", name: "demo" }, PASS];
    (await rig.eval("--against", "none")).exits(0);
    assertEquals(leaked(), []);
    assertEquals(filesAtHome(rig), home);
    assertEquals(rig.project.files("temp"), temp);
  });

  test("sees the personal set-up with --no-isolate", async () => {
    await using rig = new Rig(cli);
    const leaked = plantCanaries(rig);
    (await rig.eval("--no-isolate", "--allow-shell", "--against", "none")).exits(0);
    assertEquals(leaked().sort(), cli.leaks.toSorted());
  });

  for (const [kind, login] of Object.entries(cli.storedLogins)) {
    test(`stays logged in by ${kind}`, async () => {
      await using rig = new Rig(cli, login, "stored-secret");
      (await rig.eval()).exits(0);
      assert(sent(rig, "stored-secret"));
    });
  }

  const refreshes = {
    "in place": 'printf %s "$fresh" > "$file"',
    "by a rename": 'printf %s "$fresh" > "$file.$$" && mv "$file.$$" "$file"',
  };
  for (const [how, refresh] of cli.loginFile ? Object.entries(refreshes) : []) {
    test(`keeps a login that one of several trials refreshes ${how}`, async () => {
      await using rig = new Rig(cli, Object.values(cli.storedLogins)[0], "stale-secret");
      // A real refresh needs the maker's service, so a script does it where the CLI would.
      // The other trial ends later, and must not put the stale login back.
      const [first, done] = ["first", "done"].map((name) => rig.project.path(name));
      rig.wrap(`
        file="${cli.loginFile}"
        real "$@" || exit
        if mkdir ${first} 2>/dev/null; then
          fresh=$(sed s/stale-secret/fresh-secret/ "$file") && ${refresh}
          touch ${done}
        else
          until [ -e ${done} ]; do sleep 0.1; done; sleep 0.5
        fi`);
      rig.tasks("One.", "Two.");
      (await rig.eval()).exits(0);
      (await rig.eval("--only", "t0")).exits(0);
      assert(sent(rig, "fresh-secret"));
    });
  }

  test("gives each trial a temporary folder of its own", async () => {
    await using rig = new Rig(cli);
    rig.tasks("One.", "Two.");
    rig.model.script = [{ tool: "shell", command: 'echo "<$TMPDIR>"; mktemp' }, PASS];
    (await rig.eval("--allow-shell")).exits(0);
    const folders = rig.model.requests.flatMap(({ body }) =>
      /<(\/[^>]+)>\\n\1\/tmp\./.exec(body)?.[1] ?? []
    );
    assertEquals(new Set([rig.temp, ...folders]).size, 3);
    assertEquals(rig.project.files("temp"), []);
  });
};
