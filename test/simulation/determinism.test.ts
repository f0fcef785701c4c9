import { afterEach, expect, test, vi } from 'vitest';
import { generate } from '../../simulation/history/generate.js';
import { play } from '../../simulation/history/play.js';

const SEEDS = Array.from({ length: 40 }, (_, index) => 1 + index);

afterEach(() => void vi.useRealTimers());

async function recordOf(seed: number): Promise<string> {
  return JSON.stringify((await play(generate(seed))).entries);
}

test('one seed gives one record, whatever was played before it and whatever the date', async () => {
  const records = new Map<number, string>();
  for (const seed of SEEDS) records.set(seed, await recordOf(seed));
  expect(new Set(records.values()).size).toBe(SEEDS.length);

  // A real timer would now never fire, and the history that waited for it would be reported as stuck.
  vi.useFakeTimers({ now: new Date('2031-02-03'), toFake: ['Date', 'performance', 'setTimeout', 'setInterval'] });
  for (const seed of SEEDS.toReversed())
    expect((await recordOf(seed)) === records.get(seed), `seed ${seed}`).toBe(true);
});
