import { afterEach, expect, test, vi } from 'vitest';

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test('the clock counts the time in which it ticks, and not that in which the process is suspended', async () => {
  vi.resetModules();
  vi.useFakeTimers({ toFake: ['setInterval'] });
  let monotonic = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => monotonic);
  const { systemClock } = await import('../../../clients/workstation/clock.js');
  const start = systemClock.now();

  for (; monotonic < 60_000; monotonic += 1000) vi.advanceTimersByTime(1000);
  expect(systemClock.now() - start).toBe(60_000);

  monotonic += 600_000;
  expect(systemClock.now() - start).toBe(60_000);
});
