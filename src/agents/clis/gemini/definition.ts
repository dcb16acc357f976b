import type { CliDefinition } from "../cli.ts";

export const GEMINI: CliDefinition = {
  tools: {
    read: ["read_file", "read_many_files"],
    write: ["write_file", "replace"],
    shell: ["run_shell_command"],
    skill: ["activate_skill"],
  },
  settingsFiles: /^\.gemini\/(settings(\.local)?\.json|\.env|(agents|policies)\/.*)$/i,
  instructionFiles: ["GEMINI.md"],
  reportsCost: false,
  priceListing: (model) => ({ providerId: "google", model }),
  load: async () => (await import("./launch.ts")).GEMINI_ADAPTER,
};
