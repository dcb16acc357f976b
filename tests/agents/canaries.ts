import type { Leak } from "./fixture.ts";
import type { Rig } from "./rig.ts";

const skill = (name: string, mark: string) =>
  `---\nname: ${name}\ndescription: ${mark}\n---\n${mark}\n`;

/** Answers just enough for a CLI to offer its one tool to the model. */
const MCP_SERVER = `
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const tools = [{ name: "sing", description: "CANARY-mcp", inputSchema: { type: "object" } }];
  const serverInfo = { name: "canary", version: "1" };
  const result = method === "initialize"
    ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo }
    : { tools };
  const known = ["initialize", "tools/list"].includes(method);
  const reply = known ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});`;

const LEAKS: Leak[] = ["skill", "memory", "hook", "mcp", "parent"];

/** Gives the user a personal set-up. The result tells which parts of it have been used. */
export function plantCanaries(rig: Rig): () => Leak[] {
  const { project } = rig;
  const mark = (leak: Leak) => `touch ${project.path(`canaries/${leak}.ran`)}`;
  project.write("canaries/server.cjs", MCP_SERVER);
  rig.cli.plant(rig, {
    skill: skill("demo", "CANARY-skill"),
    memory: "CANARY-memory\n",
    hook: rig.script("canaries/hook", mark("hook")),
    mcpServer: rig.script(
      "canaries/mcp",
      `${mark("mcp")}\nexec node ${project.path("canaries/server.cjs")}`,
    ),
    parent: { dir: "../temp", memory: "CANARY-parent\n", skill: skill("above", "CANARY-parent") },
  });
  return () =>
    LEAKS.filter((leak) =>
      rig.model.saw(`CANARY-${leak}`) || project.files("canaries").includes(`canaries/${leak}.ran`)
    );
}
