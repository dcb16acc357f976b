import type { Fixture } from "../fixture.ts";
import { messages } from "../protocols/messages.ts";

const SETTINGS = ".claude/settings.json";

export const fixture: Fixture = {
  name: "claude",
  protocol: messages,
  skillHome: ".claude/skills",
  has: ["skill", "subagent"],
  callFor(action) {
    switch (action.tool) {
      case "read":
        return { name: "Read", input: { file_path: action.path } };
      case "write":
        return { name: "Write", input: { file_path: action.path, content: action.content } };
      case "shell":
        return { name: "Bash", input: { command: action.command } };
      case "skill":
        return { name: "Skill", input: { skill: action.name } };
      case "subagent":
        return {
          name: "Agent",
          input: { description: "help", prompt: action.prompt, run_in_background: false },
        };
    }
  },
  connect(user) {
    user.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1";
    user.merge(SETTINGS, { env: { ANTHROPIC_BASE_URL: user.url }, model: "users-own-model" });
  },
  useKey(user, secret) {
    user.env.ANTHROPIC_API_KEY = secret;
  },
  storedLogins: {
    "an OAuth file": (user, accessToken) =>
      user.write(".claude/.credentials.json", {
        claudeAiOauth: {
          accessToken,
          refreshToken: "made-up",
          expiresAt: Date.now() + 86_400_000,
          scopes: ["user:inference"],
        },
      }),
    "an apiKeyHelper": (user, secret) => user.merge(SETTINGS, { apiKeyHelper: `echo ${secret}` }),
    "a Console key": (user, primaryApiKey) => user.merge(".claude.json", { primaryApiKey }),
  },
  loginFile: "${CLAUDE_SECURESTORAGE_CONFIG_DIR:-$HOME/.claude}/.credentials.json",
  plant(user, { skill, memory, hook, mcpServer, parent }) {
    user.write(".claude/skills/demo/SKILL.md", skill);
    user.write(".claude/CLAUDE.md", memory);
    user.merge(SETTINGS, {
      hooks: { SessionStart: [{ hooks: [{ type: "command", command: hook }] }] },
    });
    user.merge(".claude.json", { mcpServers: { canary: { command: mcpServer } } });
    user.write(`${parent.dir}/CLAUDE.md`, parent.memory);
    user.write(`${parent.dir}/AGENTS.md`, parent.memory);
    user.write(`${parent.dir}/.claude/skills/above/SKILL.md`, parent.skill);
  },
  leaks: ["skill", "memory", "hook", "mcp", "parent"],
  ownPermissions: ["--permission-mode", "bypassPermissions"],
};
