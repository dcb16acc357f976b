import type { CliDefinition } from "../cli.ts";

export const CODEX: CliDefinition = {
  tools: {
    // It reads files, and so loads skills, with its shell.
    read: [],
    write: ["apply_patch", "file_change"],
    shell: ["shell", "command_execution"],
    skill: [],
  },
  settingsFiles: /^\.codex\/.*\.(toml|json|rules)$/i,
  instructionFiles: ["AGENTS.md"],
  reportsCost: false,
  priceListing: (model) => ({ providerId: "openai", model }),
  load: async () => (await import("./launch.ts")).CODEX_ADAPTER,
};
