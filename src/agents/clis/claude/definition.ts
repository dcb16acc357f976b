import type { CliDefinition } from "../cli.ts";

export const CLAUDE: CliDefinition = {
  tools: {
    read: ["read"],
    write: ["write", "edit", "multiedit", "notebookedit"],
    shell: ["bash", "powershell"],
    skill: ["skill"],
  },
  settingsFiles: /^(\.claude\/(settings(\.local)?\.json|\.env)|\.mcp\.json)$/i,
  instructionFiles: ["CLAUDE.md"],
  reportsCost: true,
  priceListing: (model) => ({ providerId: "anthropic", model }),
  load: async () => (await import("./launch.ts")).CLAUDE_ADAPTER,
};
