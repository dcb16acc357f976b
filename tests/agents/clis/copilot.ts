import type { Fixture } from "../fixture.ts";
import { chat } from "../protocols/chat.ts";

export const fixture: Fixture = {
  name: "copilot",
  protocol: chat,
  skillHome: ".agents/skills",
  has: ["skill", "subagent"],
  callFor(action) {
    switch (action.tool) {
      case "read":
        return { name: "view", input: { path: action.path } };
      case "write":
        return { name: "create", input: { path: action.path, file_text: action.content } };
      case "shell":
        return { name: "bash", input: { command: action.command, description: "run it" } };
      case "skill":
        return { name: "skill", input: { skill: action.name } };
      case "subagent":
        return {
          name: "task",
          input: {
            name: "help",
            description: "help",
            prompt: action.prompt,
            agent_type: "general-purpose",
          },
        };
    }
  },
  connect(user) {
    user.env.COPILOT_OFFLINE = "true";
    user.env.COPILOT_PROVIDER_BASE_URL = `${user.url}/v1`;
    user.env.COPILOT_MODEL = "users-own-model";
    // It unpacks 237 MB there, so all the tests share the one in offline.sh's new home.
    user.env.XDG_CACHE_HOME = `${Deno.env.get("HOME")}/.cache`;
  },
  useKey(user, secret) {
    user.env.COPILOT_PROVIDER_API_KEY = secret;
  },
  // Its stored login is a GitHub account, which works only with GitHub's own service.
  storedLogins: {},
  plant(user, { skill, memory, hook, mcpServer, parent }) {
    for (const home of [".copilot", ".agents", ".claude"]) {
      user.write(`${home}/skills/demo/SKILL.md`, skill);
      user.write(`${home}/skills/mine/SKILL.md`, skill.replace("name: demo", "name: mine"));
    }
    user.write(".copilot/copilot-instructions.md", memory);
    user.write(".copilot/hooks/hook.json", {
      version: 1,
      hooks: { sessionStart: [{ type: "command", bash: hook }] },
    });
    user.write(".copilot/mcp-config.json", {
      mcpServers: { canary: { type: "local", command: mcpServer, args: [], tools: ["*"] } },
    });
    user.write(`${parent.dir}/AGENTS.md`, parent.memory);
    user.write(`${parent.dir}/.agents/skills/above/SKILL.md`, parent.skill);
  },
  leaks: ["skill", "memory", "hook", "mcp", "parent"],
  ownPermissions: ["--allow-all"],
};
