import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../model/util/duration.js';
import type { Clock } from './port.js';

/** A shorter gap between two ticks may be a busy machine. */
export const SUSPENDED_AFTER_MS = 10 * SECOND;

let ticker: NodeJS.Timeout | undefined;
let lastTick: number | undefined;
let suspendedMs = 0;

/** The monotonic clock stands still in a laptop's sleep, but not after a Ctrl-Z. That shows as a gap between two ticks. */
function awakeMs(): number {
  const now = performance.now();
  const gap = now - (lastTick ?? now);
  if (gap > SUSPENDED_AFTER_MS) suspendedMs += gap;
  lastTick = now;
  ticker ??= setInterval(awakeMs, SECOND).unref();
  return now - suspendedMs;
}

export const systemClock: Clock = {
  now: awakeMs,
  date: () => Date.now(),
  async sleep(milliseconds, signal) {
    await sleep(milliseconds, undefined, { signal }).catch(() => signal?.throwIfAborted());
  },
};
