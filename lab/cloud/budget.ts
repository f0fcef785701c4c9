import type { Faults } from '../faults.js';

const LIMIT = 3600;
/** Hetzner refills one request per second. The lab refills faster, because its resizes are polled far more often. */
const REFILL_PER_SECOND = 1000;
/** Under `rate-limited`, this many requests get through between two periods of refusals. */
const RATION = 30;
const DROUGHT_MILLISECONDS = 500;

/** The project's request budget. */
export class Budget {
  private remaining = LIMIT;
  private refilledAt = performance.now();
  private rationed = false;
  private droughtEndsAt: number | undefined;

  constructor(private readonly faults: Faults) {}

  /** Spends one request, if there is one to spend. */
  take(): boolean {
    const now = performance.now();
    if (this.faults.isOn('rate-limited')) {
      this.ration(now);
    } else {
      const refill = this.rationed ? LIMIT : ((now - this.refilledAt) / 1000) * REFILL_PER_SECOND;
      this.remaining = Math.min(LIMIT, this.remaining + refill);
      this.rationed = false;
    }
    this.refilledAt = now;
    if (this.remaining < 1) return false;
    this.remaining -= 1;
    return true;
  }

  headers(): Record<string, number> {
    const remaining = Math.floor(this.remaining);
    return {
      'RateLimit-Limit': LIMIT,
      'RateLimit-Remaining': remaining,
      // As at Hetzner, this is when the whole budget is back: far too long to wait for one request.
      'RateLimit-Reset': Math.ceil(Date.now() / 1000) + LIMIT - remaining,
    };
  }

  /** A period of refusals starts with the first refused request, so that even a slow client runs into each period. */
  private ration(now: number): void {
    if (!this.rationed) {
      this.rationed = true;
      this.remaining = 0;
      this.droughtEndsAt = undefined;
    }
    if (this.remaining >= 1) return;
    this.droughtEndsAt ??= now + DROUGHT_MILLISECONDS;
    if (now < this.droughtEndsAt) return;
    this.remaining = RATION;
    this.droughtEndsAt = undefined;
  }
}
