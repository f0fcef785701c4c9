import { afterEach, expect, test, vi } from 'vitest';
import { liveView } from '../../../../../scripts/cli/output/live/view.js';
import { printProgress } from '../../../../../scripts/cli/output/print.js';

const ERASE = '\r\x1b[K\x1b[B\x1b[J\x1b[A';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

function drawn(noColour: string) {
  vi.useFakeTimers();
  vi.stubEnv('NO_COLOR', noColour);
  const writes: string[] = [];
  vi.spyOn(process.stderr, 'write').mockImplementation((text) => writes.push(String(text)) > 0);
  const view = liveView({}, 0);
  view.show({ type: 'node-started', node: 'w-0', position: 1, of: 2 });
  view.show({ type: 'step-started', node: 'w-0', step: 'drain' });
  vi.advanceTimersByTime(200);
  return { view, writes };
}

test('a notice goes above the board, a prompt has the screen to itself, and the end erases it', async () => {
  const { view, writes } = drawn('');
  printProgress('SIGINT: stopping');
  expect(writes.at(-1)).toContain(`${ERASE}SIGINT: stopping\n`);
  expect(writes.at(-1)).toContain('\x1b[36m› w-0');
  await view.whileAsking(async () => {
    vi.advanceTimersByTime(5000);
    expect(writes.at(-1)).toBe(ERASE);
  });
  expect(writes.at(-1)).toContain('drain');
  view.close();
  vi.advanceTimersByTime(5000);
  expect(writes.at(-1)).toBe(ERASE);
});

test('NO_COLOR leaves the board and takes its colours', () => {
  const { view, writes } = drawn('1');
  expect(writes.at(-1)).toContain('› w-0');
  expect(writes.join('')).not.toMatch(/\[\d+m/);
  view.close();
});
