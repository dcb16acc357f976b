import type { CliDefinition } from "../cli.ts";

export const OPENCODE: CliDefinition = {
  tools: {
    read: ["read"],
    write: ["write", "edit", "apply_patch"],
    shell: ["bash"],
    skill: ["skill"],
  },
  settingsFiles: /^(\.opencode\/.*|opencode\.jsonc?)$/i,
  instructionFiles: ["AGENTS.md", "CLAUDE.md"],
  reportsCost: true,
  priceListing(providerAndModel) {
    const [providerId, ...model] = providerAndModel.split("/");
    return { providerId, model: model.join("/") };
  },
  load: async () => (await import("./launch.ts")).OPENCODE_ADAPTER,
};
