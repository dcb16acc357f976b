import type { Agent } from "../agents/agent.ts";
import { isChosen } from "../agents/choice.ts";
import { AgentFactory, type AgentOptions } from "../agents/factory.ts";
import type { Model } from "../agents/model.ts";
import { storedNote } from "../evals/note.ts";
import { Budget } from "../runner/budget.ts";
import { Pool } from "../runner/pool.ts";
import { type Journal, type JournalHeader, Journals } from "../store/journal.ts";
import { Lineage } from "../store/lineage.ts";
import type { Project } from "../store/project.ts";
import { reasonOf } from "../support/errors.ts";
import { displayPath } from "../support/paths.ts";
import { Secrets } from "../support/secrets.ts";
import { ErrorBudget } from "../verdict/gate/stake.ts";
import type { EngineEvent, Notice } from "./events.ts";
import { type Options, type Settings, withDefaults } from "./options.ts";

/** All that the runs of one command, or one call to the library, share. Nothing else is shared. */
export class Session {
  readonly project: Project;
  readonly settings: Settings;
  /** What the user chose, of the settings whose default depends on the task or the command. */
  readonly chosen: Pick<Options, "repeat" | "timeout" | "regressionThreshold">;
  readonly secrets: Secrets;
  readonly pool: Pool;
  readonly budget: Budget;
  readonly errorBudget = new ErrorBudget();
  readonly #failed = new AbortController();
  readonly #factory: AgentFactory;
  readonly #said = new Set<string>();
  #agent?: Promise<Agent>;
  #judge?: Promise<Model>;
  #origins?: Map<string, string>;

  constructor(project: Project, options: Options) {
    const settings = withDefaults(options);
    const secrets = (options.secrets ?? new Secrets()).addEnvironment();
    const interrupt = AbortSignal.any([
      this.#failed.signal,
      ...settings.signal ? [settings.signal] : [],
    ]);
    this.project = project;
    this.settings = settings;
    this.chosen = options;
    this.secrets = secrets;
    this.pool = new Pool(settings.concurrency);
    this.budget = new Budget({ ...settings, secrets, interrupt });
    this.#factory = new AgentFactory(settings, secrets);
  }

  get hasAgent(): boolean {
    const { agent = {} } = this.settings;
    return typeof agent === "function" || isChosen(agent);
  }

  agent(): Promise<Agent> {
    return this.#agent ??= this.#factory.agent();
  }

  judge(): Promise<Model> {
    return this.#judge ??= this.#factory.judge();
  }

  model(): Promise<Model> {
    return this.#factory.model();
  }

  /** The agent with another model. It shares the first one's rate limit. */
  agentWith(model: string): Promise<Agent> {
    return this.#factory.agent(model);
  }

  /** An agent that is chosen otherwise. It shares the rate limit of a host that both use. */
  otherAgent(options: AgentOptions): Promise<Agent> {
    return this.#factory.with(options).agent();
  }

  /** The judge that the agent would have with that model. */
  judgeWith(model: string): Promise<Model> {
    return this.#factory.judge(model);
  }

  /** The run's label. It is made late, when every secret is known. */
  get note(): string | undefined {
    const { note } = this.settings;
    return note && storedNote(note, this.secrets);
  }

  emit(event: EngineEvent): void {
    this.settings.onEvent?.(event);
  }

  say(level: Notice["level"], message: string): void {
    this.emit({ type: "notice", level, message: this.secrets.redact(message) });
  }

  noteOnce(message: string): void {
    if (!this.#said.has(message)) this.say("note", message);
    this.#said.add(message);
  }

  /** Which histories began by continuing which. It is looked up once for all skills. */
  origins(): Map<string, string> {
    return this.#origins ??= new Lineage(this.project.historyDir).origins();
  }

  startJournal(header: JournalHeader, resumes?: string): Journal {
    const { runsDir } = this.project;
    const onError = (error: unknown): void =>
      this.say(
        "warning",
        `Cannot keep answers in ${displayPath(runsDir)}: ${reasonOf(error)}. ` +
          `"show" and --resume will not have this run.`,
      );
    return new Journals(runsDir, header.run.member)
      .start({ header, secrets: this.secrets, resumes, onError });
  }

  /** Waits for work that runs trials. If it throws, no trial is left running. */
  async settle<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      this.#failed.abort(error);
      await this.pool.settled();
      throw error;
    }
  }
}
