import { setTimeout as sleep } from 'node:timers/promises';
import type { Clock } from './port.js';

export const systemClock: Clock = {
  now: () => performance.now(),
  date: () => Date.now(),
  async sleep(milliseconds, signal) {
    await sleep(milliseconds, undefined, { signal }).catch(() => signal?.throwIfAborted());
  },
};
