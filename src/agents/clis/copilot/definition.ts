import type { CliDefinition } from "../cli.ts";

export const COPILOT: CliDefinition = {
  tools: {
    read: ["view"],
    write: ["create", "edit", "apply_patch"],
    shell: ["bash", "powershell"],
    skill: ["skill"],
  },
  settingsFiles:
    /^(\.github\/((hooks|extensions)\/.*|copilot\/settings(\.local)?\.json|(mcp|lsp)\.json)|\.mcp\.json)$/i,
  instructionFiles: ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "copilot-instructions.md"],
  reportsCost: false,
  // GitHub sets its own prices, so the price of the model's maker does not apply.
  priceListing: (model) => ({ providerId: "github-copilot", model }),
  load: async () => (await import("./launch.ts")).COPILOT_ADAPTER,
};
