import type { Fixture, User } from "../fixture.ts";
import { generateContent } from "../protocols/generateContent.ts";

const SETTINGS = ".gemini/settings.json";

/** The addresses for a Google login are fixed, so Node is made to ask the scripted model. */
const toLoopback = (url: string) => `
const [http, https] = [require("http"), require("https")];
https.request = (target, options, ...rest) => {
  const { pathname, search } = new URL(target);
  return http.request("${url}" + pathname + search, { ...options, agent: undefined }, ...rest);
};
require("module").syncBuiltinESMExports();
const realFetch = fetch;
globalThis.fetch = (target, options) =>
  realFetch(String(target).replace(/^https:..[^/]+/, "${url}"), options);`;

export function logInWithGoogle(user: User, access_token: string, expiresInMs = 86_400_000) {
  user.write("loopback.cjs", toLoopback(user.url));
  user.env.NODE_OPTIONS = `--require ${user.home}/loopback.cjs`;
  user.merge(SETTINGS, { security: { auth: { selectedType: "oauth-personal" } } });
  user.write(".gemini/oauth_creds.json", {
    access_token,
    refresh_token: "refresh-0",
    expiry_date: Date.now() + expiresInMs,
  });
}

export const fixture: Fixture = {
  name: "gemini",
  protocol: generateContent,
  skillHome: ".agents/skills",
  has: ["skill"],
  callFor(action) {
    switch (action.tool) {
      case "read":
        return { name: "read_file", input: { file_path: action.path } };
      case "write":
        return { name: "write_file", input: { file_path: action.path, content: action.content } };
      case "shell":
        return { name: "run_shell_command", input: { command: action.command } };
      case "skill":
        return { name: "activate_skill", input: { name: action.name } };
      case "subagent":
        return { name: "invoke_agent", input: { agent_name: "generalist", prompt: action.prompt } };
    }
  },
  connect(user) {
    user.env.GOOGLE_GEMINI_BASE_URL = user.url;
    user.merge(SETTINGS, {
      model: { name: "users-own-model" },
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
    });
  },
  useKey(user, secret) {
    user.env.GEMINI_API_KEY = secret;
  },
  storedLogins: {
    "a Google login": logInWithGoogle,
    "a key in ~/.gemini/.env": (user, secret) =>
      user.write(".gemini/.env", `GEMINI_API_KEY="${secret}"\n`),
    "a key in ~/.env": (user, secret) => user.write(".env", `GEMINI_API_KEY=${secret}\n`),
    "a key in GEMINI_CLI_HOME": (user, secret) => {
      user.write("elsewhere/.env", `GEMINI_API_KEY=${secret}\n`);
      user.env.GEMINI_CLI_HOME = `${user.home}/elsewhere`;
      Deno.renameSync(`${user.home}/.gemini`, `${user.home}/elsewhere/.gemini`);
    },
  },
  loginFile: "${GEMINI_CLI_HOME:-$HOME}/.gemini/oauth_creds.json",
  plant(user, { skill, memory, hook, mcpServer, parent }) {
    for (const home of [".agents", ".gemini"]) user.write(`${home}/skills/demo/SKILL.md`, skill);
    user.write(".gemini/GEMINI.md", memory);
    user.merge(SETTINGS, {
      hooks: { SessionStart: [{ hooks: [{ type: "command", command: hook }] }] },
      mcpServers: { canary: { command: mcpServer } },
    });
    user.write(`${parent.dir}/.git/HEAD`, "ref: refs/heads/main\n");
    user.write(`${parent.dir}/GEMINI.md`, parent.memory);
    user.write(`${parent.dir}/.agents/skills/above/SKILL.md`, parent.skill);
  },
  leaks: ["skill", "memory", "hook", "mcp", "parent"],
  ownPermissions: ["--yolo"],
};
