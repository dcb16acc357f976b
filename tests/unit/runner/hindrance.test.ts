import { assertEquals } from "@std/assert";
import { Recorder } from "../../../src/agents/recorder.ts";
import type { Workspace } from "../../../src/agents/workspace.ts";
import { hindranceIn } from "../../../src/runner/hindrance.ts";
import type { Skill } from "../../../src/skills/skill.ts";
import { Secrets } from "../../../src/support/secrets.ts";

const HOME = ".claude/skills/demo";
const files = ["build.py", "scripts/index.js", "scripts/total.py", "scripts/lint", "scripts/own.sh"]
  .map((path) => ({ path, bytes: new Uint8Array(), executable: true }));
const workspace = {
  dir: "/tmp/w",
  skillFolder: HOME,
  files: files.map((file) => ({ ...file, path: `${HOME}/${file.path}` })),
} as unknown as Workspace;

function hinders(command: string): boolean {
  const recorder = new Recorder(new Secrets());
  recorder.transcript.files.push({ path: "own.sh", change: "made" });
  recorder.call("Bash", { command }, { status: "denied" });
  return hindranceIn(recorder, { files, linked: [] } as unknown as Skill, workspace) !== undefined;
}

Deno.test("hindranceIn() finds a script of the skill, however it was to be run", () => {
  const commands = [
    "python3 build.py",
    "python -m scripts.total",
    "./total.py",
    `uv run /tmp/w/${HOME}/scripts/total.py 2>&1 | head`,
    `cd ${HOME}/scripts && node index.js`,
    "cd /tmp/w && node scripts/index.js",
    'node "$SKILL_DIR/scripts/index.js"',
    'node "$(dirname "$SKILL")/scripts/index.js"',
    "node ~/skills/demo/scripts/index.js",
    "/bin/bash -lc 'ls; scripts/lint'",
    "cat scripts/total.py | python3",
    "echo $(python3 scripts/total.py)",
  ];
  assertEquals(commands.filter((command) => !hinders(command)), []);
});

Deno.test("hindranceIn() passes over a command that only resembles one", () => {
  const commands = [
    "npm run build",
    "npm run lint",
    "echo scripts.total",
    "node src/index.js",
    "node src/scripts/index.js",
    "cd src && node index.js",
    "python tools/build.py",
    "python scripts/total.py.bak",
    "sh own.sh",
    `cat ${HOME}/scripts/total.py`,
    "bash -lc 'cat scripts/total.py 2>&1 | head -5'",
    "rm scripts/total.py && make",
  ];
  assertEquals(commands.filter(hinders), []);
});
