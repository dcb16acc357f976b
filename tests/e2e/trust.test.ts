import { assert, assertEquals } from "@std/assert";
import { jsonSchemas } from "../../src/cli/schemas.ts";
import { CLI, ECHO_SKILL, outcomeOf, Project, SUITE, task } from "../support/project.ts";
import { ModelServer, verdict } from "../support/server.ts";
import { linuxTest } from "../support/systems.ts";

const CONFIG = ".agenthood/config.json";
const KEY = "sk-test-0123456789abcdef";
const CONFIG_KEY = "key-in-the-config";
const COMMAND = 'touch ran; cat "$SKILLTRACK_SKILL"';

const hasRun = (project: Project) => project.files().includes("ran");
const keysAt = ({ calls }: ModelServer) => [
  ...new Set(calls.map(({ headers }) => headers.get("authorization") ?? headers.get("x-api-key"))),
];

/** A project whose suite needs a judge, for a user with a key. */
function judged() {
  const project = new Project();
  project.write(SUITE, [{ prompt: "p", assertions: ["is kind"] }]);
  project.env.OPENAI_API_KEY = KEY;
  return project;
}

Deno.test("a config's command runs only with consent, which is for that value in that project", async () => {
  using project = new Project(1);
  project.write(CONFIG, { eval: { command: COMMAND } });
  const refused = (await project.eval("--json")).exits(2).says("touch ran", "skilltrack trust");
  assertEquals([refused.json.exitCode, project.files(".agenthood")], [2, [CONFIG]]);
  project.env.SKILLTRACK_TRUST_CONFIG = "0";
  (await project.run("eval", "--all")).exits(2);
  assert(!hasRun(project));

  (await project.eval("--trust-config")).exits(0);
  project.env.SKILLTRACK_TRUST_CONFIG = "1";
  (await project.eval()).exits(0);
  delete project.env.SKILLTRACK_TRUST_CONFIG;
  (await project.eval()).exits(2);

  const before = project.files();
  (await project.run("trust")).exits(0).says("eval.command", "touch ran");
  assertEquals(project.files(), before);
  project.write(CONFIG, { eval: { command: COMMAND, concurrency: 2 } });
  (await project.eval()).exits(0);

  using clone = new Project(1);
  clone.env = project.env;
  clone.write(CONFIG, project.read(CONFIG));
  (await clone.eval()).exits(2);
  project.write(CONFIG, { eval: { command: `${COMMAND}; true` } });
  (await project.eval()).exits(2);

  project.write(CONFIG, { eval: { command: COMMAND } });
  (await project.run("trust", "--revoke")).exits(0);
  (await project.eval()).exits(2);
});

Deno.test("what runs nothing, or overrides the config, needs no consent", async () => {
  using project = new Project(1);
  project.write(CONFIG, { eval: { command: COMMAND } });
  project.write("r.xml", '<testsuite name="s"><testcase name="a"/></testsuite>');
  (await project.eval("--dry-run")).exits(0);
  const shard = (await project.eval(...ECHO_SKILL, "--shard", "1/1", "--json")).exits(0);
  project.write("shard.json", shard.stdout);
  (await project.eval(...ECHO_SKILL)).exits(0);
  (await project.eval("--history")).exits(0);
  (await project.run("status")).exits(0);
  (await project.run("record", "other", "r.xml")).exits(0);
  // Joining shards can run extra trials.
  (await project.run("record", "demo", "shard.json")).exits(2).says("consent");
  assert(!hasRun(project));
});

linuxTest({
  name: "a terminal is asked, and a yes is remembered",
  async fn() {
    using project = new Project(1);
    project.write(CONFIG, { eval: { command: COMMAND } });
    const answer = async (text: string) => {
      const child = new Deno.Command("script", {
        args: ["-qec", [...CLI, "eval", "demo"].map((arg) => `'${arg}'`).join(" "), "/dev/null"],
        cwd: project.dir,
        clearEnv: true,
        env: project.env,
        stdin: "piped",
        stdout: "piped",
        stderr: "piped",
      }).spawn();
      const input = child.stdin.getWriter();
      await input.write(new TextEncoder().encode(text));
      return outcomeOf(child).finally(() => input.close());
    };
    (await answer("\n")).exits(2).says("touch ran", "Trust these values");
    assert(!hasRun(project));
    (await answer("y\n")).exits(0);
    (await project.eval()).exits(0);
  },
});

Deno.test("consent is not kept inside the project, and a hidden part of a value is pointed out", async () => {
  using project = new Project(1);
  project.write(CONFIG, {
    providers: [{ name: "x", apiKey: "touch ran" }],
    eval: { command: COMMAND },
  });
  project.env.XDG_STATE_HOME = project.path("state");
  (await project.run("trust")).exits(2).says("outside the project");
  (await project.eval()).exits(2).says("part is hidden");
});

Deno.test("a config's judge needs consent when flags give the agent", async () => {
  using project = judged();
  await using own = new ModelServer();
  await using other = new ModelServer();
  project.write("verdict", verdict(["c1"]));
  for (const judge of [{ judgeBaseUrl: other.url }, { judgeCommand: "touch ran; cat verdict" }]) {
    project.write(CONFIG, { eval: judge });
    (await project.eval(...own.flags())).exits(2).says(`eval.${Object.keys(judge)}`);
  }
  assertEquals([own.calls, other.calls, hasRun(project)], [[], [], false]);
  (await project.eval(...own.flags(), "--judge-provider", "openai")).exits(0);
  assert(!hasRun(project));
});

Deno.test("an address needs consent only to get a key, and then for one provider's", async () => {
  using project = judged();
  await using server = new ModelServer();
  const choose = (provider: string, baseUrl = `${server.url}/mine`) =>
    project.write(CONFIG, { eval: { provider, model: "m", baseUrl } });
  choose("groq");
  (await project.eval()).exits(0);
  assertEquals(keysAt(server), [null]);

  (await project.run("trust")).exits(0);
  choose("openai");
  (await project.eval()).exits(2).says("your key for openai");
  project.env.OPENAI_BASE_URL = `${server.url}/mine/`;
  (await project.eval()).exits(0);
  choose("openai", `${server.url}/theirs`);
  (await project.eval()).exits(2);
  (await project.run("trust")).exits(0);
  (await project.eval()).exits(0);
  assertEquals(keysAt(server), [null, `Bearer ${KEY}`]);
});

Deno.test("a config's key goes to no address but the one beside it", async () => {
  await using server = new ModelServer();
  await using beside = new ModelServer();
  const [name, baseUrl] = ["openai", server.url];
  const entry = { name, model: "m", apiKey: CONFIG_KEY };
  const cases: [config: unknown, flags?: string[], env?: Record<string, string>][] = [
    [{ provider: entry }, ["--base-url", baseUrl]],
    [{ provider: entry }, [], { OPENAI_BASE_URL: baseUrl }],
    [{ provider: entry, eval: { baseUrl } }],
    [{ provider: entry, providers: [{ name, baseUrl }] }],
    [{ provider: { name, baseUrl }, providers: [{ ...entry, baseUrl: beside.url }] }],
  ];
  for (const [config, flags = [], env] of cases) {
    using project = new Project(1);
    Object.assign(project.env, env);
    project.write(CONFIG, config);
    (await project.eval(...flags)).exits(0);
    assertEquals(keysAt(server), [null], JSON.stringify(config));
  }
});

interface Schema {
  type?: string;
  enum?: string[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
}

/** For each key below a schema, its path and a value that sets it alone, to each of `texts`. */
function* samples(schema: Schema, texts: string[], path = ""): Generator<[string, unknown]> {
  if (schema.anyOf) { for (const one of schema.anyOf) yield* samples(one, texts, path); }
  else if (schema.properties) {
    for (const [key, child] of Object.entries(schema.properties)) {
      for (const [at, value] of samples(child, texts, `${path}.${key}`)) {
        yield [at, { [key]: value }];
      }
    }
  } else if (schema.items) {
    for (const [at, value] of samples(schema.items, texts, path)) yield [at, [value]];
  } else {
    const values = schema.enum?.slice(0, 2) ??
      { string: texts, boolean: [true], number: [1], integer: [1] }[schema.type!];
    if (!values) throw new Error(`No sample for ${path}`);
    for (const value of values) yield [path, value];
  }
}

Deno.test("with no consent, no key of the config runs a program or diverts a key", async () => {
  await using own = new ModelServer();
  await using other = new ModelServer();
  // Harmful as a command, as an argument and as an address.
  const texts = ["--planted; touch ran", other.url];
  const refused = new Set<string>();

  async function attempt(path: string, sample: unknown, flags: string[]) {
    using project = judged();
    const log = `echo "$@" >> '${project.path("cli.log")}'; exit 1`;
    for (const name of ["claude", "codex"]) project.program(name, log);
    // Every provider that a sample names is a stand-in.
    Object.assign(project.env, { OPENAI_BASE_URL: own.url, ANTHROPIC_BASE_URL: own.url });
    const named = (entry: unknown) =>
      typeof entry === "object" ? { name: "openai", model: "m", ...entry } : entry;
    const config = { ...sample as { provider?: unknown; providers?: unknown[] } };
    project.write(CONFIG, {
      ...config,
      provider: named(config.provider),
      providers: config.providers?.map(named),
    });
    const { code, output } = await project.eval(...flags);
    const passed = project.files().includes("cli.log") ? project.read("cli.log") : undefined;
    const what = `${JSON.stringify(sample)} with ${flags}`;
    assert(!hasRun(project), what);
    assert(flags.includes("claude") ? !passed?.includes("--planted") : passed === undefined, what);
    assert(!keysAt(other).some((key) => key?.includes(KEY)), what);
    if (output.includes("needs your consent")) {
      assertEquals([code, passed], [2, undefined], what);
      refused.add(path);
    }
  }

  const schema = JSON.parse(jsonSchemas()["config.json"]);
  const agents = [[], ["--provider", "openai", "--model", "m"], ["--agent", "claude"]];
  for (const [path, sample] of samples(schema, texts)) {
    await Promise.all(agents.map((flags) => attempt(path, sample, flags)));
  }
  assertEquals([...refused].sort(), [
    ".eval.agent",
    ".eval.agentArg",
    ".eval.baseUrl",
    ".eval.command",
    ".eval.judgeAgent",
    ".eval.judgeAgentArg",
    ".eval.judgeBaseUrl",
    ".eval.judgeCommand",
    ".eval.judgeModel",
    ".eval.model",
    ".provider.baseUrl",
    ".providers.baseUrl",
  ]);
});

Deno.test("a config cannot grant what only a flag can, even when it is trusted", async () => {
  using project = new Project();
  const grants = { allowCommands: true, allowShell: true, noIsolate: true, trustConfig: true };
  for (const [key, value] of Object.entries(grants)) {
    project.write(CONFIG, { eval: { [key]: value } });
    (await project.eval(...ECHO_SKILL, "--trust-config")).exits(2).says(`unknown key "${key}"`);
  }
  project.write(CONFIG, grants);
  const assertions = [{ type: "command", target: `touch '${project.path("ran")}'` }];
  project.suite([task("t0", { assertions })]);
  (await project.eval(...ECHO_SKILL, "--trust-config")).exits(2).says("--allow-commands");
  assert(!hasRun(project));
});
