// Runs the real CLI, in a temporary folder, over the versions of a skill.
import { bold } from "@std/fmt/colors";
import { fromFileUrl } from "@std/path/from-file-url";
import { join } from "@std/path/join";
import { serveChooser } from "./standInChooser.ts";

const here = (path: string): string => fromFileUrl(new URL(path, import.meta.url));
// The worked examples are for a real model. The stand-in reads only the rules.
const [finished] = Deno.readTextFileSync(here("commit-message/SKILL.md")).split("\n## Examples");

interface Step {
  story: string;
  /** The rules of the finished skill that this version lacks. */
  without?: RegExp;
  rewords?: Record<string, string>;
  extra?: string;
  exitCode?: number;
}

const STEPS: Step[] = [
  { story: "A first draft", without: /type|ticket|breaking/ },
  { story: "It improves: the skill now asks for a type", without: /scope|ticket|breaking/ },
  { story: "It improves again, with scopes and tickets", without: /breaking/ },
  {
    story: "It regresses: a tidy-up rewords most of the skill",
    without: /breaking/,
    rewords: {
      "and nothing else": "and no more",
      "Write the subject": "Keep the subject",
      "Put no full stop": "Use no full stop",
      "with a type and a colon: fix, feat or docs": "with the kind of change",
      "Give the area": "Name the area",
      "If a ticket is named": "For a ticket",
    },
    exitCode: 1,
  },
  { story: "It recovers: the rule is back, with one more" },
  { story: "More polish changes nothing", extra: "Be brief." },
  { story: "It has converged: time to stop", extra: "Be brief and plain." },
];

const dir = Deno.makeTempDirSync({ prefix: "skilltrack-demo-" });
const skillDir = join(dir, "skills", "commit-message");
const heading = (text: string): void =>
  console.log(`\n${Deno.stdout.isTerminal() ? bold(text) : text}`);

async function skilltrack(args: string[], expected = 0): Promise<void> {
  console.log(`$ skilltrack ${args.join(" ")}`);
  const { code } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--quiet", here("../main.ts"), ...args],
    cwd: dir,
    // The demo's regression is not this CI job's, and its config is its own.
    env: { GITHUB_ACTIONS: "", CI: "", SKILLTRACK_TRUST_CONFIG: "1", OPENAI_API_KEY: "" },
  }).spawn().status;
  if (args.includes("--convergence") || args.includes("--triggers")) {
    console.log(`(exit code ${code})`);
  }
  if (code !== expected) throw new Error(`Expected exit code ${expected}, but got ${code}`);
}

/** The steps above force the skill on the agent, so they say nothing of its description. */
async function showTriggers(): Promise<void> {
  const server = serveChooser();
  const url = `http://127.0.0.1:${server.addr.port}/v1`;
  const model = ["--provider", "openai", "--model", "stand-in", "--base-url", url];
  const args = ["eval", "commit-message", "--triggers", ...model];
  const path = join(skillDir, "SKILL.md");
  try {
    heading("== Does an agent choose the skill?");
    console.log("The model here is a stand-in too: examples/standInChooser.ts.");
    await skilltrack(args);
    heading("== A vague description is caught");
    const text = Deno.readTextFileSync(path);
    Deno.writeTextFileSync(path, text.replace(/^description: .*/m, "description: Does things."));
    await skilltrack(args, 1);
  } finally {
    await server.shutdown();
  }
}

try {
  Deno.mkdirSync(join(skillDir, "evals"), { recursive: true });
  Deno.mkdirSync(join(dir, ".agenthood"));
  for (const suite of ["evals.json", "trigger-evals.json"]) {
    Deno.copyFileSync(here(`commit-message/evals/${suite}`), join(skillDir, "evals", suite));
  }
  const command = `"${Deno.execPath()}" run --no-config --allow-env --allow-read "${
    here("standIn.ts")
  }"`;
  Deno.writeTextFileSync(
    join(dir, ".agenthood", "config.json"),
    JSON.stringify({ eval: { command, commandReadsSkill: true, windowSize: 3 } }),
  );
  console.log("The agent here is a stand-in, not a model: examples/standIn.ts.");

  for (const [i, { story, without, rewords = {}, extra = "", exitCode }] of STEPS.entries()) {
    const text = finished.replace("1.0.0", `0.${i + 1}.0`).split("\n").filter((
      line,
    ) => !without?.test(line));
    const reworded = Object.entries(rewords).reduce(
      (text, [from, to]) => text.replace(from, to),
      text.join("\n"),
    );
    Deno.writeTextFileSync(join(skillDir, "SKILL.md"), reworded + extra);
    heading(`== ${i + 1}. ${story}`);
    await skilltrack(["eval", "commit-message", "--convergence"], exitCode);
    if (!exitCode) continue;
    heading("== Which lines did it?");
    await skilltrack(["blame", "commit-message"]);
  }
  heading("== The whole story");
  await skilltrack(["eval", "commit-message", "--history"]);
  await showTriggers();
} finally {
  Deno.removeSync(dir, { recursive: true });
}
