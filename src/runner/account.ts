import { NOTHING_SPENT, type Spent, tokensIn, totalSpent } from "../evals/spent.ts";

/** Adds up what a trial or a run spends, as it happens. */
export class Account {
  readonly #onCharge?: (charge: Spent, total: Spent) => void;
  #total: Spent;

  constructor(onCharge?: (charge: Spent, total: Spent) => void, earlier: Spent = NOTHING_SPENT) {
    this.#onCharge = onCharge;
    this.#total = earlier;
  }

  get spent(): Spent {
    const total = this.#total;
    // If no call said what it used, as when all time out, nothing shows that they were free.
    const isSilent = total.calls > 0 && tokensIn(total) === 0 && total.costUsd === 0;
    return isSilent ? { ...total, costUsd: null } : total;
  }

  charge(part: Partial<Spent>): void {
    const charge = { ...NOTHING_SPENT, ...part };
    this.#total = totalSpent([this.#total, charge]);
    this.#onCharge?.(charge, this.#total);
  }
}
