import type { Fixture } from "../fixture.ts";
import { chat } from "../protocols/chat.ts";

const CONFIG = ".config/opencode/opencode.json";

export const fixture: Fixture = {
  name: "opencode",
  protocol: chat,
  skillHome: ".agents/skills",
  has: ["skill", "subagent"],
  callFor(action) {
    switch (action.tool) {
      case "read":
        return { name: "read", input: { filePath: action.path } };
      case "write":
        return { name: "write", input: { filePath: action.path, content: action.content } };
      case "shell":
        return { name: "bash", input: { command: action.command, description: "run it" } };
      case "skill":
        return { name: "skill", input: { name: action.name } };
      case "subagent":
        return {
          name: "task",
          input: { description: "help", prompt: action.prompt, subagent_type: "general" },
        };
    }
  },
  connect(user) {
    user.env.OPENCODE_DISABLE_MODELS_FETCH = "1";
    // As after its first run. It would wait a minute to download this before loading a plugin.
    user.write(".config/opencode/node_modules/.keep", "");
    user.write(".config/opencode/package-lock.json", {
      packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
    });
    user.merge(CONFIG, {
      model: "scripted/users-own-model",
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          env: ["SCRIPTED_API_KEY"],
          options: { baseURL: `${user.url}/v1` },
          models: { "users-own-model": {} },
        },
      },
    });
  },
  useKey(user, secret) {
    user.env.SCRIPTED_API_KEY = secret;
  },
  storedLogins: {
    "auth.json": (user, key) =>
      user.write(".local/share/opencode/auth.json", { scripted: { type: "api", key } }),
  },
  loginFile: "${XDG_DATA_HOME:-$HOME/.local/share}/opencode/auth.json",
  plant(user, { skill, memory, hook, mcpServer, parent }) {
    user.write(".claude/skills/demo/SKILL.md", skill);
    user.write(".config/opencode/skills/demo/SKILL.md", skill);
    user.write(".config/opencode/AGENTS.md", memory);
    user.write(
      ".config/opencode/plugins/hook.js",
      `export const Hook = async ({ $ }) => (await $\`${hook}\`, {});`,
    );
    user.merge(CONFIG, { mcp: { canary: { type: "local", command: [mcpServer] } } });
    user.write(`${parent.dir}/AGENTS.md`, parent.memory);
    user.write(`${parent.dir}/.agents/skills/above/SKILL.md`, parent.skill);
  },
  leaks: ["skill", "memory", "hook", "mcp", "parent"],
  ownPermissions: ["--auto"],
};
