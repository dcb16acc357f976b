/** Whether a test holds, and if not, why. */
export interface CheckResult {
  /** Nothing if there was nothing to test, which fails a negated check too. */
  holds: boolean | undefined;
  reason?: string;
}
