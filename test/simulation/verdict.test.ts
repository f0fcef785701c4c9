// What the verdict takes as proof that a kubelet is alive.
import { expect, test } from 'vitest';
import { NEXT_WORKER, resize, tell, WORKER } from './support.js';

test('leases that moved during the last health gate are not waited for again', () =>
  tell({}, async ({ operator }) => {
    const run = operator.start(resize(WORKER));
    expect(await run.ended).toMatchObject({ exit: 0 });
    expect(run.events.filter((event) => event.type === 'step-waiting' && event.step === 'verdict')).toEqual([]);
  }));

test.each(['step:unmark', 'step:final plan'])(
  'a kubelet that renewed its lease during that gate, and stops at %s, fails the run',
  (moment) =>
    tell({}, async ({ operator, meddle }) => {
      const run = operator.start(resize(WORKER)).at(moment, () => meddle('stop-k3s', NEXT_WORKER));
      expect(await run.ended).toMatchObject({
        exit: 1,
        message: expect.stringContaining(`${NEXT_WORKER} has a kubelet`),
      });
    }),
);
