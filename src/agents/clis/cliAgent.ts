import { tokensIn } from "../../evals/spent.ts";
import { scriptsOf, SKILL_FILE } from "../../skills/skill.ts";
import { InputError } from "../../support/errors.ts";
import { hashOf } from "../../support/hash.ts";
import { IS_WINDOWS, join, resolve } from "../../support/paths.ts";
import type { Agent, Request } from "../agent.ts";
import type { Identity, Meter, Model } from "../model.ts";
import type { CliName } from "../names.ts";
import { type Price, priced } from "../prices.ts";
import { Recorder } from "../recorder.ts";
import { installedPath, withWorkspace } from "../workspace.ts";
import { CLAUDE } from "./claude/claude.ts";
import { type Cli, type CliOptions, givesFlag } from "./cli.ts";
import { CODEX } from "./codex/codex.ts";
import { converse } from "./conversation.ts";
import { GEMINI } from "./gemini/gemini.ts";
import { OPENCODE } from "./opencode/opencode.ts";

const CLIS: Record<CliName, Cli> = {
  claude: CLAUDE,
  codex: CODEX,
  gemini: GEMINI,
  opencode: OPENCODE,
};

/** An agent CLI, run inside the trial's workspace. */
export async function cliAgent(name: CliName, options: CliOptions, price?: Price): Promise<Agent> {
  const cli = CLIS[name];
  const program = findProgram(name);
  const shell = options.allowShell || givesFlag(options, cli.permissionFlags);
  return {
    ...await identityOf(name, options),
    abilities: {
      workspace: true,
      toolCalls: true,
      shell,
      otherVersions: true,
      offers: true,
      followUps: true,
    },
    skillHome: cli.skillHome,
    run(request, recorder, meter) {
      const [prompt, workspace] = [promptFor(request), request.workspace!.dir];
      const scripts = (request.skill ? scriptsOf(request.skill) : [])
        .map((path) => installedPath(request.workspace!.skillFolder!, path));
      const { followUps, offer } = request;
      const variables = request.workspace!.env;
      const call = { ...options, program, prompt, followUps, offer, workspace, scripts };
      bill(recorder, priced(meter, price));
      return converse(name, cli, { ...call, variables, role: "agent" }, recorder, meter);
    },
  };
}

/** An agent CLI as a judge: isolated, and with no tools. */
export async function cliModel(
  name: CliName,
  chosen: Pick<CliOptions, "model" | "extraArgs">,
  price?: Price,
): Promise<Model> {
  const program = findProgram(name);
  const options = { ...chosen, allowShell: false, isolate: true };
  return {
    ...await identityOf(name, options),
    generate: ({ user: prompt }, meter) =>
      withWorkspace({}, async ({ dir: workspace }) => {
        const recorder = new Recorder(meter.secrets);
        bill(recorder, priced(meter, price));
        const call = { ...options, program, prompt, followUps: [], workspace, scripts: [] };
        const text = await converse(name, CLIS[name], { ...call, role: "judge" }, recorder, meter);
        return { text, usage: recorder.usage };
      }),
  };
}

/** A CLI reports its usage in pieces, and some of them are empty. */
function bill(recorder: Recorder, meter: Meter): void {
  recorder.onSpend = (usage) => {
    if (tokensIn(usage) > 0 || usage.costUsd) meter.spend(usage);
  };
}

/** Each set-up is an agent of its own, since it changes what the skill can do. */
async function identityOf(name: CliName, options: CliOptions): Promise<Identity> {
  const { model, extraArgs, allowShell, isolate } = options;
  const withModel = model ? `${name}/${model}` : name;
  const withArgs = extraArgs.length > 0 ? `:${(await hashOf(extraArgs)).slice(0, 8)}` : "";
  return {
    label: `cli:${withModel}${withArgs}${allowShell ? "+shell" : ""}${isolate ? "" : "+personal"}`,
    description: `${withModel}, the CLI on this machine, ${isolate ? "" : "not "}isolated`,
    provider: name,
    model,
  };
}

/**
 * Points at a forced skill by its path. Left to itself, a CLI may not pick it up,
 * may be denied its skill tool, or may prefer a personal skill of that name.
 */
function promptFor({ input, attachments, workspace, offer }: Request): string {
  return [
    !offer && workspace?.skillFolder &&
    `Read the skill in ${workspace.skillFolder}/${SKILL_FILE} and follow it for this task.`,
    input,
    attachments.length > 0 && `Attached files: ${attachments.map(({ path }) => path).join(", ")}`,
  ].filter(Boolean).join("\n\n");
}

function findProgram(name: string): string {
  const names = IS_WINDOWS ? [`${name}.exe`, `${name}.cmd`] : [name];
  for (const dir of (Deno.env.get("PATH") ?? "").split(IS_WINDOWS ? ";" : ":")) {
    for (const path of names.map((name) => join(dir, name))) {
      try {
        // Not resolved further: a version manager's shim goes by its own name.
        if (Deno.statSync(path).isFile) return resolve(path);
      } catch {
        // As in a shell, a folder on PATH that cannot be read is passed over.
      }
    }
  }
  throw new InputError(`Cannot find ${name} on PATH. Install it, or choose another agent.`);
}
