import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { divertProgress } from '../../../../scripts/cli/output/print.js';
import { type Display, plainLines } from '../../../../scripts/cli/output/progress.js';

let lines: string[];
let display: Display;
beforeEach(() => {
  vi.useFakeTimers({ now: new Date(2026, 0, 5, 22, 0, 0) });
  lines = [];
  divertProgress((text) => lines.push(text.trimEnd()));
  display = plainLines({});
});
afterEach(() => {
  display.close();
  divertProgress(undefined);
  vi.useRealTimers();
});

const start = (step: string, node?: string) => display.show({ type: 'step-started', node, step });
const wait = (step: string, node: string, problem: string) =>
  display.show({ type: 'step-waiting', node, step, problem, answered: true, limitMs: 600_000 });
const end = (step: string, node: string | undefined, ms: number, detail?: string) =>
  display.show({ type: 'step-done', node, step, ms, detail, measurements: undefined });

test('instant bookkeeping and short waits leave no line, and what was done or measured does', () => {
  end('lock', undefined, 40);
  end('record', 'w-0', 40);
  end('cordon', 'w-0', 40);
  start('guest', 'w-0');
  wait('guest', 'w-0', 'the guest has not restarted');
  vi.advanceTimersByTime(900);
  end('guest', 'w-0', 900, '4 cores');
  end('final plan', undefined, 2500);
  vi.advanceTimersByTime(60_000);
  expect(lines).toEqual([
    '22:00:00 w-0: cordon: ok (0s)',
    '22:00:00 w-0: guest: ok (0.9s): 4 cores',
    '22:00:00 final plan: ok (2.5s)',
  ]);
});

test('a long wait gives each reason once, and repeats the last now and then', () => {
  start('drain', 'w-0');
  for (const pod of ['a', 'b', 'a', 'b']) {
    wait('drain', 'w-0', `pod ${pod} is held`);
    vi.advanceTimersByTime(5000);
  }
  vi.advanceTimersByTime(20_000);
  expect(lines).toEqual([
    '22:00:01 w-0: drain: waiting, for up to 10m: pod a is held',
    '22:00:06 w-0: drain: waiting, for up to 10m: pod b is held',
    '22:00:36 w-0: drain: still waiting after 36s of 10m: pod b is held',
  ]);
});

test('a long step with nothing to say shows that it lives, but not into a prompt', async () => {
  start('apply', 'w-0');
  await display.whileAsking(async () => vi.advanceTimersByTime(30_000));
  vi.advanceTimersByTime(30_000);
  expect(lines).toEqual(['22:01:00 w-0: apply: still running after 1m']);
});
