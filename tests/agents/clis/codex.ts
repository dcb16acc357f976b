import type { Fixture, User } from "../fixture.ts";
import { responses } from "../protocols/responses.ts";

const CONFIG = ".codex/config.toml";

/** Adds lines to the user's config. Dotted keys can come in any order. */
export function configure(user: User, ...lines: string[]) {
  Deno.writeTextFileSync(`${user.home}/${CONFIG}`, `${lines.join("\n")}\n`, { append: true });
}

export const fixture: Fixture = {
  name: "codex",
  protocol: responses,
  skillHome: ".agents/skills",
  has: [],
  callFor(action) {
    const shell = (cmd: string) => ({ name: "exec_command", input: { cmd } });
    switch (action.tool) {
      case "read":
        return shell(`cat ${action.path}`);
      case "write": {
        const lines = action.content.replace(/^(?=.)/gm, "+");
        const patch = `*** Begin Patch\n*** Add File: ${action.path}\n${lines}*** End Patch`;
        return shell(`apply_patch <<'EOF'\n${patch}\nEOF`);
      }
      case "shell":
        return shell(action.command);
      default:
        throw new Error(`codex has no ${action.tool} tool.`);
    }
  },
  connect(user) {
    user.write(CONFIG, "");
    configure(
      user,
      'model_provider = "scripted"',
      'model_providers.scripted.name = "scripted"',
      `model_providers.scripted.base_url = "${user.url}/v1"`,
      "model_providers.scripted.requires_openai_auth = true",
      // With no network, it would wait five seconds to send them.
      "analytics.enabled = false",
    );
  },
  useKey(user, secret) {
    user.env.CODEX_API_KEY = secret;
  },
  storedLogins: {
    "a stored key": (user, secret) =>
      user.write(".codex/auth.json", { auth_mode: "apikey", OPENAI_API_KEY: secret }),
    "a key in its .env": (user, secret) => {
      configure(user, 'model_providers.scripted.env_key = "SCRIPTED_KEY"');
      user.write(".codex/.env", `SCRIPTED_KEY=${secret}\n`);
    },
    "a key in CODEX_HOME": (user, secret) => {
      user.write(".codex/auth.json", { auth_mode: "apikey", OPENAI_API_KEY: secret });
      Deno.renameSync(`${user.home}/.codex`, user.env.CODEX_HOME = `${user.home}/elsewhere`);
    },
  },
  loginFile: "${CODEX_HOME:-$HOME/.codex}/auth.json",
  plant(user, { skill, memory, hook, mcpServer, parent }) {
    // Its list of skills gives only their names.
    for (const home of [".agents", ".codex"]) {
      user.write(`${home}/skills/demo/SKILL.md`, skill);
      user.write(`${home}/skills/other/SKILL.md`, skill.replace("demo", "CANARY-skill"));
    }
    user.write(".codex/AGENTS.md", memory);
    configure(
      user,
      `developer_instructions = ${JSON.stringify(memory)}`,
      `notify = ["${hook}"]`,
      `hooks.SessionStart = [{ hooks = [{ type = "command", command = "${hook}" }] }]`,
      `mcp_servers.canary = { command = "${mcpServer}", required = true }`,
    );
    user.write(`${parent.dir}/.git/HEAD`, "ref: refs/heads/main\n");
    user.write(`${parent.dir}/AGENTS.md`, parent.memory);
    user.write(
      `${parent.dir}/.agents/skills/above/SKILL.md`,
      parent.skill.replace("above", "CANARY-parent"),
    );
  },
  leaks: ["skill", "memory", "hook", "mcp", "parent"],
  ownPermissions: ["--dangerously-bypass-approvals-and-sandbox"],
};
