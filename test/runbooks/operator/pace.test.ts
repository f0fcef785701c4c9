import { beforeEach, expect, test, vi } from 'vitest';
import { MINUTE } from '../../../model/util/duration.js';
import { Stopped } from '../../../model/util/errors.js';
import type { Job } from '../../../runbooks/engine/procedure.js';
import type { Session, SessionOptions } from '../../../runbooks/engine/session.js';
import { OperatorPace } from '../../../runbooks/operator/pace.js';
import { windowConcerns } from '../../../runbooks/operator/window.js';
import { fleetOf, managed } from '../../support/fleet.js';
import { TestClock } from '../../support/ports.js';
import { runIn, sessionWith, workIn } from '../../support/session.js';

let clock: TestClock;
beforeEach(() => void (clock = new TestClock('2026-01-05T01:00Z')));

const window = '01:00-02:00 UTC';
const sessionAtOne = (settings: object, more: Partial<SessionOptions> = {}) =>
  sessionWith(settings, { clock, ...more });
const job = (name: string, outage: Job['outage'] = 'power-cycle'): Job => ({ target: managed(name), outage });

function paceOf(session: Session, jobs: Job[]) {
  return new OperatorPace(runIn(session), { fleet: fleetOf(...jobs.map(({ target }) => target)), jobs }, () => []);
}

/** Nodes a, b and c, each of which takes so many minutes. */
async function roll(session: Session, minutes: number) {
  const jobs = [job('a'), job('b'), job('c')];
  const pace = paceOf(session, jobs);
  const started: string[] = [];
  try {
    for (const each of jobs) {
      await pace.clearNext([each], jobs.slice(jobs.indexOf(each) + 1));
      started.push(each.target.name);
      clock.advance(minutes * MINUTE);
      pace.finished(workIn(session, each));
    }
    return { started };
  } catch (error) {
    expect(error).toBeInstanceOf(Stopped);
    return { started, message: (error as Error).message };
  }
}

test('a slow first node raises the estimate, and the run stops with what is left', async () => {
  expect(await roll(sessionAtOne({ window }).session, 25)).toEqual({
    started: ['a', 'b'],
    message:
      'Stopped before c. The maintenance window (01:00-02:00 UTC) closes at Mon 5 Jan 02:00, and a node is expected to take 25m. ' +
      'Run this again when it opens, at Tue 6 Jan 01:00.\nDone: a, b.\nLeft: c.\n' +
      'k3s-rescale has left no node cordoned or off. Run the same command again to do the rest.',
  });
});

test('a quick first node lowers the estimate', async () => {
  expect(await roll(sessionAtOne({ window, nodeEstimate: '55m' }).session, 10)).toEqual({ started: ['a', 'b', 'c'] });
});

test('a soak that would outlast the window is not begun', async () => {
  const { session, events } = sessionAtOne({ window, soak: '45m' });
  expect((await roll(session, 10)).message).toContain('Stopped before b, which would start after a soak of 45m.');
  expect(events).toEqual([]);
});

test('--interactive asks before each node, and a no ends the run', async () => {
  const confirm = vi.fn(async (question: string) => {
    if (question.includes('3 of 3')) throw new Stopped('Not confirmed, so nothing was changed.');
  });
  const { started, message } = await roll(sessionAtOne({ interactive: true }, { confirm }).session, 1);
  expect(confirm).toHaveBeenNthCalledWith(1, 'Start on a (1 of 3)?', { evenWithYes: true });
  expect(started).toEqual(['a', 'b']);
  expect(message).toMatch(/^Stopped before c, which was not confirmed\.\nDone: a, b\./);
});

test('a yes that comes after the window has closed starts nothing', async () => {
  const confirm = async () => clock.advance(90 * MINUTE);
  const result = await roll(sessionAtOne({ window, interactive: true }, { confirm }).session, 1);
  expect(result).toEqual({ started: [], message: expect.stringContaining('is closed at Mon 5 Jan 02:30') });
});

test('the plan says how many nodes fit, and refuses a window that none can', () => {
  const concerns = (settings: object, nodes: number) =>
    windowConcerns(sessionAtOne({ window, ...settings }).session.settings, nodes, clock.date());
  expect(concerns({}, 4)).toEqual([]);
  expect(concerns({ soak: '5m' }, 4)).toMatchObject([
    { severity: 'warning', message: expect.stringContaining('3 nodes of 4') },
  ]);
  expect(concerns({ nodeEstimate: '2h' }, 1)).toMatchObject([
    { severity: 'refusal', remedy: expect.stringContaining('Widen') },
  ]);
});

test('a quick mend is no estimate for the resize that follows it', async () => {
  const { session } = sessionAtOne({ window });
  const mend = job('a', 'restart');
  const pace = paceOf(session, [mend, job('b')]);
  await pace.clearNext([mend], [job('b')]);
  clock.advance(MINUTE);
  pace.finished(workIn(session, mend));
  clock.advance(55 * MINUTE);
  await expect(pace.clearNext([job('b')], [])).rejects.toThrow('Stopped before b');
});
