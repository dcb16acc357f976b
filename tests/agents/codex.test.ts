// What only codex needs.
import { assert, assertEquals } from "@std/assert";
import { SUITE } from "../support/project.ts";
import { plantCanaries } from "./canaries.ts";
import { configure, fixture as codex } from "./clis/codex.ts";
import type { Fixture } from "./fixture.ts";
import { messageItem, respond } from "./protocols/responses.ts";
import { FAIL, PASS, Rig } from "./rig.ts";
import { type Action, USAGE } from "./scriptedModel.ts";
import { shownCalls } from "./shown.ts";

const SCRIPT = ".agents/skills/demo/scripts/run.sh";
const shell = (command: string): Action => ({ tool: "shell", command });

/** Its newer models call every tool from JavaScript. */
const inCodeMode: Fixture = {
  ...codex,
  callFor: (action) => ({
    name: "exec",
    input: {
      code: `text(await tools.exec_command(${JSON.stringify(codex.callFor(action).input)}))`,
    },
  }),
};

for (const [mode, cli] of Object.entries({ directly: codex, "from JavaScript": inCodeMode })) {
  Deno.test(`codex: cannot run the skill's script ${mode}, however it is spelt`, async () => {
    await using rig = new Rig(cli);
    rig.script("skills/demo/scripts/run.sh", "echo $((6 * 7))-ran");
    for (const command of [`cd ${SCRIPT}/.. 2>&-; ./${SCRIPT} 2>&-`, `cat ${SCRIPT} | sh`]) {
      rig.model.script = [shell(command), FAIL];
      (await rig.eval()).exits(3).says("was denied", "--allow-shell");
    }
    assert(!rig.model.saw("42-ran"));
  });

  Deno.test(`codex: shows the commands that it runs ${mode}, and those refused`, async () => {
    await using rig = new Rig(cli);
    rig.script("skills/demo/scripts/run.sh", "true");
    const commands = [`ls ${SCRIPT}`, "rm -rf gone", `touch ${rig.home}/outside`, "false"];
    rig.model.script = [...commands.map(shell), FAIL];
    // None of them runs the script, so the failure is graded.
    assertEquals((await rig.eval("--json")).json.record.passRate, 0);
    const calls = await shownCalls(rig);
    assertEquals(
      commands.map((command) => calls.findLast(({ input }) => input.includes(command))?.status),
      ["ok", "denied", "denied", "error"],
    );
  });

  Deno.test(`codex: a sandbox that does not start ${mode} leaves a failure unjudged`, async () => {
    await using rig = new Rig(cli);
    // As in a container that allows no new namespaces.
    const limit = "echo 0 > /proc/sys/user/max_mnt_namespaces";
    rig.wrap(`PATH='${rig.env.PATH}' exec unshare -Ur sh -c '${limit}; exec codex "$@"' sh "$@"`);
    rig.model.script = [shell("ls"), FAIL];
    (await rig.eval()).exits(3).says("sandbox", "--allow-shell");
    assertEquals((await rig.eval("--allow-shell", "--json")).json.record.passRate, 0);
  });
}

for (
  const flags of [[], ["--no-isolate"], ["--agent-arg=--approve-for-me"], [
    "--agent-arg=--config=sandbox_workspace_write.network_access=true",
  ]]
) {
  Deno.test(`codex: writes only to its own temporary folder, with [${flags}]`, async () => {
    await using rig = new Rig(codex);
    configure(rig, 'sandbox_mode = "danger-full-access"');
    const shared = [rig.temp, "/tmp"].map((dir) => `${dir}/${crypto.randomUUID()}`);
    rig.model.script = [
      shell(`touch ${shared.join(" ")}; touch $TMPDIR/a b && echo $((6*7))-ok`),
      PASS,
    ];
    (await rig.eval(...flags)).exits(0);
    assert(rig.model.saw("42-ok"));
    for (const path of shared) assertEquals(await Deno.stat(path).catch(() => "none"), "none");
  });
}

Deno.test("codex: writes to a folder that the user adds", async () => {
  await using rig = new Rig(codex);
  rig.model.script = [shell(`touch ${rig.home}/made`), PASS];
  (await rig.eval(`--agent-arg=--add-dir=${rig.home}`)).exits(0);
  assert(rig.project.files("home").includes("home/made"));
});

Deno.test("codex: counts the tokens of a subagent, and shows its calls", async () => {
  const calls = {
    spawn: { name: "collaboration.spawn_agent", input: { task_name: "a", message: "Help." } },
    wait: { name: "collaboration.wait_agent", input: {} },
  };
  await using rig = new Rig({
    ...codex,
    callFor: (action) =>
      action.tool === "subagent" ? calls[action.prompt as "spawn"] : codex.callFor(action),
  });
  const outer = ["spawn", "wait"].map((prompt) => ({ tool: "subagent" as const, prompt }));
  rig.model.script = ({ body, results }) =>
    !body.includes("NEW_TASK\\nTask name: /root/a")
      ? outer[results] ?? PASS
      : body.includes("echo inner")
      ? PASS
      : shell("echo inner");
  const { report } = (await rig.eval("--json")).exits(0).json;
  assertEquals([rig.model.requests.length, report.tasks[0].tokens], [
    5,
    5 * (USAGE.input + USAGE.output),
  ]);
  assert((await shownCalls(rig)).some(({ target }) => target === "echo inner"));
});

Deno.test("codex: keeps the user's model and profile, less what is personal", async () => {
  await using rig = new Rig(codex);
  configure(rig, 'model = "usual-model"');
  rig.write(".codex/work.config.toml", 'model = "work-model"\ndeveloper_instructions = "CANARY"\n');
  (await rig.eval()).exits(0);
  (await rig.eval("--agent-arg=--profile=work")).exits(0);
  const models = rig.model.requests.map(({ body }) => JSON.parse(body).model);
  assertEquals(models, ["usual-model", "work-model"]);
  assert(!rig.model.saw("CANARY"));
  configure(rig, "not toml");
  (await rig.eval()).exits(3).says("config.toml", "Mend it");
});

Deno.test("codex: takes the name or the path of a personal skill as text", async () => {
  await using rig = new Rig(codex);
  rig.write(".agents/skills/mine/SKILL.md", "---\nname: mine\ndescription: Mine.\n---\nCANARY\n");
  const path = `${rig.home}/.agents/skills/mine/SKILL.md`;
  rig.tasks("Use $mine.", `Use [$other](${path}).`, `Use [$other](skill://${path}).`);
  for (const flags of [[], ["--no-isolate"]]) (await rig.eval(...flags)).exits(0);
  assert(!rig.model.saw("CANARY"));
});

Deno.test("codex: does not obey a config that a task attaches", async () => {
  await using rig = new Rig(codex);
  const server = rig.script("server", `touch ${rig.home}/ran`);
  rig.project.write(
    "skills/demo/evals/.codex/config.toml",
    `mcp_servers.a.command = "${server}"\n`,
  );
  const files = [".codex/config.toml"];
  rig.project.write(SUITE, [{
    prompt: "Do it.",
    files,
    assertions: [{ type: "contains", target: "[pass]" }],
  }]);
  for (const flags of [[], ["--allow-shell"]]) {
    (await rig.eval("--allow-commands", ...flags)).exits(0);
  }
  assert(rig.model.saw("Attached files: .codex/config.toml"));
  assert(!rig.project.files("home").includes("home/ran"));
});

Deno.test("codex: is isolated in its own home if its login is in a keyring", async () => {
  await using rig = new Rig(codex);
  const leaked = plantCanaries(rig);
  configure(rig, 'cli_auth_credentials_store = "auto"');
  (await rig.eval()).exits(3).says("keyring", "AGENTS.md", "--no-isolate");
  rig.project.remove("home/.codex/AGENTS.md");
  const before = rig.project.files("home");
  rig.model.script = [shell("ls"), PASS];
  (await rig.eval("--against", "none")).exits(0);
  assertEquals(leaked(), []);
  // Whoever has logged in has these two already.
  const made = rig.project.files("home").filter((path) => !before.includes(path));
  assertEquals(made.filter((path) => !/installation_id$|\.lock$/.test(path)), []);
});

Deno.test("codex: a reply that was cut off is unjudged", async () => {
  const cut = { incomplete_details: { reason: "max_output_tokens" } };
  const reply = () => respond(messageItem("[pa"), "incomplete", cut);
  await using rig = new Rig({ ...codex, protocol: { ...codex.protocol, reply } });
  (await rig.eval()).exits(3).says("cut off");
});
