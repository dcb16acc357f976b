// The files that `init` writes.

export const STARTER_CONFIG = `{
  "$schema": "./schemas/config.json",
  "eval": {
    // Choose an agent here, or with flags. One of:
    // "provider": "anthropic", "model": "<model>",
    // "agent": "claude",
    // "command": "my-agent --skill \\"$SKILLTRACK_SKILL\\"",
    // An agent CLI or a command then needs your consent: skilltrack trust
  }
}
`;

export const STARTER_ATTRIBUTES = `# Keep the runs of both branches when they merge.
evals/history/*.jsonl merge=union
`;

export function starterSuite(member: string): string {
  const suite = {
    skill_name: member,
    notes:
      "Replace this task with real requests. An assertion can also be a plain sentence, which a judge then checks.",
    evals: [{
      id: "first-task",
      prompt: `In one sentence, say what the ${member} skill does, and name it.`,
      files: [],
      assertions: [{
        type: "contains",
        value: member,
        case_sensitive: false,
        description: "Names the skill",
      }],
    }],
  };
  return `${JSON.stringify(suite, null, 2)}\n`;
}
