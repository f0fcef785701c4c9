import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { MINUTE } from '../../../model/util/duration.js';
import { Stopped } from '../../../model/util/errors.js';
import { Pace } from '../../../runbooks/operator/pace.js';
import { windowConcerns } from '../../../runbooks/operator/window.js';
import type { HealthWatch } from '../../../runbooks/health-gate.js';
import type { Session } from '../../../runbooks/engine/session.js';
import { sessionWith } from '../../support/session.js';

beforeEach(() => void vi.useFakeTimers({ now: Date.parse('2026-01-05T01:00Z') }));
afterEach(() => void vi.useRealTimers());

const window = '01:00-02:00 UTC';

/** Nodes a, b and c, each of which takes so many minutes. */
async function roll(session: Session, minutes: number) {
  const names = ['a', 'b', 'c'];
  const pace = new Pace(
    session,
    names.map((node) => ({ node, takesNodeOut: true })),
  );
  const started: string[] = [];
  try {
    for (const name of names) {
      await pace.take({ name } as HealthWatch, async () => {
        started.push(name);
        vi.advanceTimersByTime(minutes * MINUTE);
      });
    }
    return { started };
  } catch (error) {
    expect(error).toBeInstanceOf(Stopped);
    return { started, message: (error as Error).message };
  }
}

test('a slow first node raises the estimate, and the run stops with what is left', async () => {
  expect(await roll(sessionWith({ window }).session, 25)).toEqual({
    started: ['a', 'b'],
    message:
      'Stopped before c. The maintenance window (01:00-02:00 UTC) closes at Mon 5 Jan 02:00, and a node is expected to take 25m. ' +
      'Run this again when it opens, at Tue 6 Jan 01:00.\nDone: a, b.\nLeft: c.\n' +
      'No node is cordoned or off by our doing. The same command does what is left.',
  });
});

test('a quick first node lowers it', async () => {
  expect(await roll(sessionWith({ window, nodeEstimate: '55m' }).session, 10)).toEqual({ started: ['a', 'b', 'c'] });
});

test('a soak that would outlast the window is not begun', async () => {
  const { session, events } = sessionWith({ window, soak: '45m' });
  expect((await roll(session, 10)).message).toContain('Stopped before b, which would start after a soak of 45m.');
  expect(events).toEqual([]);
});

test('--interactive asks before each node, and a no ends the run', async () => {
  const confirm = vi.fn(async (question: string) => {
    if (question.includes('3 of 3')) throw new Stopped('Not confirmed, so nothing was changed.');
  });
  const { started, message } = await roll(sessionWith({ interactive: true }, { confirm }).session, 1);
  expect(confirm).toHaveBeenNthCalledWith(1, 'Start on a (1 of 3)?', { evenWithYes: true });
  expect(started).toEqual(['a', 'b']);
  expect(message).toMatch(/^Stopped before c, which was not confirmed\.\nDone: a, b\./);
});

test('a yes that comes after the window has closed starts nothing', async () => {
  const confirm = async () => void vi.advanceTimersByTime(90 * MINUTE);
  const result = await roll(sessionWith({ window, interactive: true }, { confirm }).session, 1);
  expect(result).toEqual({ started: [], message: expect.stringContaining('is closed at Mon 5 Jan 02:30') });
});

test('the plan says how many nodes fit, and refuses a window that none can', () => {
  const concerns = (settings: object, nodes: number) =>
    windowConcerns(sessionWith({ window, ...settings }).session.settings, nodes);
  expect(concerns({}, 4)).toEqual([]);
  expect(concerns({ soak: '5m' }, 4)).toMatchObject([
    { severity: 'warning', message: expect.stringContaining('3 nodes of 4') },
  ]);
  expect(concerns({ nodeEstimate: '2h' }, 1)).toMatchObject([
    { severity: 'refusal', remedy: expect.stringContaining('Widen') },
  ]);
});

test('a quick mend is no estimate for the resize that follows it', async () => {
  const stops = [
    { node: 'a', takesNodeOut: true, isBrief: true },
    { node: 'b', takesNodeOut: true },
  ];
  const pace = new Pace(sessionWith({ window }).session, stops);
  await pace.take({} as HealthWatch, async () => void vi.advanceTimersByTime(MINUTE));
  vi.advanceTimersByTime(55 * MINUTE);
  await expect(pace.clearNext()).rejects.toThrow('Stopped before b');
});
