import { highest, sum } from "../../support/numbers.ts";
import {
  type Case,
  chanceOver,
  type Explanation,
  explanationsFor,
  type Fit,
  fitOf,
  type HarmOdds,
  plus,
} from "./explanations.ts";

// Weighs the explanations of a drop, and runs the trials that best tell them apart.
// `deno task bench:gate` shows what each constant buys.

/** The odds at which harm is proven. */
const PROVEN = 25;
/** With no trial left to run, harm stands at these odds. */
const LIKELY = 1.5;
/** The odds at which a cause is named. To blame an edit wrongly wastes more of the author's time. */
const NAMED = { edit: 15, other: 3 };
/** Real harm is let off only if it is this many times likelier to be within what is allowed. */
const SLIGHT = 30;
/** A trial that is expected to remove less of the doubt than this is not worth its price. */
const WORTHWHILE = 0.005;

/** After this many trials of one task on one version, more would say little. */
const MOST_EACH = 12;

export type Side = "current" | "old";

/** One trial to run, of the case at `index`. */
export interface Choice {
  index: number;
  side: Side;
}

export interface Question {
  cases: Case[];
  /** The loss that is tolerated, in tasks. */
  allowed: number;
  odds: HarmOdds;
  /** The odds at which harm is ruled out. */
  ruledOut: number;
  /** The versions that can be run. */
  sides: Side[];
  waveSize: number;
  mostTrials: number;
}

export interface Finding {
  answer: "harm" | "slight" | "noise" | "off-run" | "unsettled";
  /** Whether harm is proven, and not only the best guess when the trials ran out. */
  isProven: boolean;
  cause?: "edit" | "other";
  /** For each case, the share of a whole pass that it has probably lost. */
  lost: number[];
}

/** `run` runs a wave of trials at once. It gives nothing for one that ended in an error. */
export async function weigh(
  question: Question,
  run: (wave: Choice[]) => Promise<(boolean | undefined)[]>,
): Promise<Finding> {
  let scales = Scales.of(question);
  for (let left = question.mostTrials; left > 0;) {
    const wave = scales.nextWave(Math.min(left, question.waveSize));
    if (wave.length === 0) break;
    for (const [i, passed] of (await run(wave)).entries()) {
      if (passed === undefined) continue;
      scales = scales.after(wave[i], passed);
      left--;
    }
  }
  return scales.finding();
}

/** `edit` and `other` are harm beyond what is allowed, and `slight` is harm within it. */
type Chances = Record<Explanation["cause"] | "slight", number>;

const totalOf = (chances: Chances): number => sum(Object.values(chances));
const harmIn = ({ edit, other }: Chances): number => edit + other;
const noneIn = (chances: Chances): number => chances.noise + chances["off-run"];
const doubtIn = (chances: Chances): number => noneIn(chances) + chances.slight / SLIGHT / PROVEN;

/** A task, with how each explanation fits it, and what it becomes after each result. */
class Fitted {
  readonly fits: Fit[];
  readonly #next: Record<string, Fitted> = {};

  constructor(readonly task: Case, readonly explanations: Explanation[]) {
    this.fits = explanations.map((explanation) => fitOf(task, explanation));
  }

  after(side: Side, passed: boolean): Fitted {
    const { passes, trials } = this.task[side];
    const then = { ...this.task, [side]: { passes: passes + Number(passed), trials: trials + 1 } };
    return this.#next[side + passed] ??= new Fitted(then, this.explanations);
  }
}

/** The state of the weighing. It never changes, so trials can be imagined as well as run. */
class Scales {
  /** The best fit's logarithm. Chances are held relative to it, which keeps them in range. */
  readonly #scale: number;
  readonly #chances: Chances;

  constructor(readonly question: Question, readonly tasks: Fitted[], readonly totals: Fit[]) {
    this.#scale = Math.max(...totals.map(({ log }) => log));
    this.#chances = this.#chancesOf(totals);
  }

  static of(question: Question): Scales {
    const { cases, allowed, odds } = question;
    const explanations = explanationsFor(
      Math.min(0.5, Math.max(1.5 * allowed, 1.2) / cases.length),
      odds,
    );
    // Tasks with equal results are worked out once.
    const seen: Record<string, Fitted> = {};
    const tasks = cases.map((task) =>
      seen[JSON.stringify(task)] ??= new Fitted(task, explanations)
    );
    const totals = explanations.map((_, i) =>
      tasks.map(({ fits }) => fits[i]).reduce((a, b) => plus(a, b))
    );
    return new Scales(question, tasks, totals);
  }

  after(choice: Choice, passed: boolean): Scales {
    const tasks = this.tasks.with(
      choice.index,
      this.tasks[choice.index].after(choice.side, passed),
    );
    return new Scales(this.question, tasks, this.#totalsAfter(choice, passed));
  }

  /** Each trial is chosen as if those before it had come out as expected, so few are wasted. */
  nextWave(size: number): Choice[] {
    const best = size > 0 ? this.#bestTrial() : undefined;
    return best ? [best, ...this.after(best, best.expected).nextWave(size - 1)] : [];
  }

  finding(): Finding {
    const chances = this.#chances;
    const [harm, none] = [harmIn(chances), noneIn(chances)];
    const shares = this.#weightsOf(this.totals).map((weight) => weight / totalOf(chances));
    const answer = (): Finding["answer"] => {
      if (harm >= LIKELY * none && harm * SLIGHT >= chances.slight) return "harm";
      if (chances.slight > PROVEN * none) return "slight";
      if (this.#rivals()) return "unsettled";
      return chances["off-run"] > chances.noise ? "off-run" : "noise";
    };
    return {
      answer: answer(),
      isProven: harm + chances.slight >= PROVEN * none,
      cause: this.#cause(),
      lost: this.tasks.map(({ task, fits }) =>
        sum(fits.map(({ loss }, i) => loss * shares[i])) / task.weight
      ),
    };
  }

  /** However likely it is, the edit is blamed only once the old version has done better. */
  #cause(): Finding["cause"] {
    const { edit, other } = this.#chances;
    if (other >= NAMED.other * edit) return "other";
    const isShown = other === 0 ||
      this.tasks.some(({ task: { old, first } }) => old.passes > 0 && first.passes < first.trials);
    return isShown && edit >= NAMED.edit * other ? "edit" : undefined;
  }

  /** The two rivals that are still to be told apart; nothing once the matter is settled. */
  #rivals(): ((chances: Chances) => [number, number]) | undefined {
    const now = this.#chances;
    if (harmIn(now) <= this.question.ruledOut * Math.max(noneIn(now), now.slight)) return undefined;
    if (harmIn(now) < PROVEN * doubtIn(now)) return (then) => [harmIn(then), doubtIn(then)];
    return this.#cause() ? undefined : (then) => [then.edit, then.other];
  }

  /** The trial that leaves the least overlap between rivals (their Bhattacharyya coefficient). */
  #bestTrial(): Choice & { expected: boolean } | undefined {
    const rivals = this.#rivals();
    if (!rivals) return undefined;
    const overlap = (chances: Chances): number =>
      rivals(chances).map(Math.sqrt).reduce((a, b) => a * b);
    const distinct = new Map(this.tasks.map((task, index) => [task, index]));
    const options = [...distinct.values()].flatMap((index) =>
      this.question.sides.filter((side) => this.tasks[index].task[side].trials < MOST_EACH).map(
        (side) => {
          const [pass, fail] = [true, false].map((passed) =>
            this.#chancesOf(this.#totalsAfter({ index, side }, passed))
          );
          const gain = 1 - (overlap(pass) + overlap(fail)) / overlap(this.#chances);
          return { index, side, gain, expected: totalOf(pass) > totalOf(fail) };
        },
      )
    );
    return highest(options, ({ gain }) => gain >= WORTHWHILE ? gain : undefined);
  }

  #totalsAfter({ index, side }: Choice, passed: boolean): Fit[] {
    const [now, then] = [this.tasks[index], this.tasks[index].after(side, passed)];
    return this.totals.map((total, i) => plus(plus(total, now.fits[i], -1), then.fits[i]));
  }

  #weightsOf(totals: Fit[]): number[] {
    return this.tasks[0].explanations.map(({ odds }, i) =>
      odds * Math.exp(totals[i].log - this.#scale)
    );
  }

  #chancesOf(totals: Fit[]): Chances {
    const chances = { "noise": 0, "off-run": 0, "edit": 0, "other": 0, "slight": 0 };
    this.#weightsOf(totals).forEach((weight, i) => {
      const { cause } = this.tasks[0].explanations[i];
      const share = cause === "edit" || cause === "other"
        ? chanceOver(this.question.allowed, totals[i])
        : 1;
      chances[cause] += weight * share;
      chances.slight += weight * (1 - share);
    });
    return chances;
  }
}
