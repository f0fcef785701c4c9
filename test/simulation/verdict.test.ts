// What the guard and the verdict take as proof that a kubelet is alive.
import { expect, test, vi } from 'vitest';
import { done, NEXT_WORKER, resize, tell, WORKER } from './support.js';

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

test('a kubelet that renews its lease during a slow final plan, and then stops, fails the run', () =>
  tell({}, async ({ operator, meddle, sleep }) => {
    const run = operator.start(resize(WORKER)).at('step:unmark', ({ process }) => {
      const call = process.call.bind(process);
      vi.spyOn(process, 'call').mockImplementation((label, effect, options) =>
        call(label, effect, label === 'plan' ? { seconds: [20, 20] } : options),
      );
    });
    run.at('step:final plan', () => sleep(12_000).then(() => meddle('stop-k3s', NEXT_WORKER)));
    expect(await run.ended).toMatchObject({
      exit: 1,
      message: expect.stringContaining(`${NEXT_WORKER} has a kubelet`),
    });
  }));

test('retire shuts nothing down if another kubelet stops just after it has renewed its lease', () =>
  tell({ workers: 3 }, async (cast) => {
    const run = cast.operator.start({ name: 'retire', nodes: [WORKER], accept: ['delete-server'] });
    run.at('step:last look', () => cast.meddle('stop-k3s', NEXT_WORKER));
    expect(await run.ended).toMatchObject({ exit: 1 });
    expect(done(cast, 'shutdown')).toEqual([]);
  }));
