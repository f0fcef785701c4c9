import { describe, expect, test } from 'vitest';
import { clearFaults } from '../../simulation/world/faults.js';
import { CP, done, IN_SERVICE, MINUTE, NEXT_WORKER, nodeNow, resize, tell, WORKER } from './support.js';

describe.each([{ asleep: false }, { asleep: true }])('a run that is paused (asleep: $asleep)', (how) => {
  test('does not cut the power of a node that somebody has meanwhile given back', () =>
    tell({}, async (cast) => {
      cast.fault('shutdown-ignored', WORKER);
      const run = cast.operator.start({ ...resize(WORKER), accept: ['hard-poweroff'] });
      await new Promise((paused) => run.at({ at: 'shutdown', skip: 3 }, () => paused(run.pause(10 * MINUTE, how))));
      expect((await cast.colleague.run({ name: 'abort', nodes: [WORKER] })).exit).toBe(0);

      expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('lock') });
      expect(done(cast, 'poweroff')).toEqual([]);
      expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax11' });
    }));

  test('does not shut a node down on the strength of a last look from before the pause', () =>
    tell({}, async (cast) => {
      const run = cast.operator.start(resize(WORKER));
      await new Promise((paused) => run.at('step:shut down', () => paused(run.pause(10 * MINUTE, how))));
      await cast.colleague.run({ name: 'abort', nodes: [WORKER] });

      expect((await run.ended).exit).toBe(1);
      expect(done(cast, 'shutdown')).toEqual([]);
      expect(nodeNow(cast, WORKER)).toMatchObject(IN_SERVICE);
    }));

  test.each([WORKER, CP])(
    'starts %s again, and says so, if the pause came between the guard and the shutdown',
    (node) =>
      tell({}, async (cast) => {
        const run = cast.operator.start(resize(node));
        await new Promise((paused) => run.at('shutdown', () => paused(run.pause(10 * MINUTE, how))));
        await cast.colleague.run({ name: 'abort', nodes: [node] });

        expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('lock') });
        await cast.sleep(2 * MINUTE);
        expect(nodeNow(cast, node)).toMatchObject({ ...IN_SERVICE, type: 'cax11' });
      }),
  );

  test('says that it was stopped, if somebody has uncordoned the node between the guard and the shutdown', () =>
    tell({}, async (cast) => {
      const run = cast.operator.start(resize(WORKER)).at('shutdown', () => {
        run.pause(MINUTE, how);
        return cast.meddle('uncordon', WORKER);
      });
      await run.ended;
      expect(run.events).toContainEqual({ type: 'notice', message: expect.stringContaining('as it sent "shut down"') });
    }));

  test('does not go on to its next node while a rival has another one out', () =>
    tell({ workers: 3 }, async (cast) => {
      const run = cast.operator.start(resize(WORKER, NEXT_WORKER));
      await new Promise((paused) => run.at({ at: 'step:cordon', nth: 2 }, () => paused(run.pause(10 * MINUTE, how))));
      cast.fault('never-boots', 'prod-worker-2');
      await cast.colleague.run(resize('prod-worker-2'));

      expect((await run.ended).exit).toBe(1);
      expect(done(cast, 'cordon', 1)).toEqual([WORKER]);
      clearFaults(cast.world);
    }));
});

test('a run whose Lease is deleted takes no node down', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at('step:last look', () => cast.meddle('delete-lease', WORKER));
    expect((await run.ended).exit).toBe(1);
    expect(done(cast, 'shutdown')).toEqual([]);
  }));

test('a run that is paused among the reads of its guard, and keeps its lock, reads again', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(resize(WORKER));
    run.at('step:shut down', () =>
      run.at({ at: 'view', side: 'after' }, () => {
        run.pause(MINUTE);
        void cast.sleep(1000).then(() => cast.meddle('uncordon', WORKER));
      }),
    );
    expect((await run.ended).exit).toBe(1);
    expect(done(cast, 'shutdown')).toEqual([]);
  }));

test('a node that has stopped being Ready since it was verified keeps our cordon', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at('step:uncordon', () => {
      run.pause(MINUTE);
      void cast.meddle('break-runtime', WORKER);
    });
    expect((await run.ended).exit).toBe(1);
    expect(done(cast, 'uncordon')).toEqual([]);
  }));

test('a shutdown that is sent after a long pause, and whose reply is lost, still gets its time', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at('shutdown', () => run.pause(2 * MINUTE));
    run.at({ at: 'shutdown', side: 'after' }, () => run.process.loseNextReply());
    expect((await run.ended).exit).toBe(0);
    expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax21' });
  }));

test('a kubelet rollout that wakes up with no API restarts no k3s that another run has seen to', () =>
  tell({ controlPlanes: 3 }, async (cast) => {
    const run = cast.operator.start({ name: 'kubelet apply', nodes: ['prod-cp-1'] });
    await new Promise((paused) => run.at('step:k3s stays up', () => paused(run.pause(10 * MINUTE))));
    await cast.sleep(MINUTE);
    expect((await cast.colleague.run({ name: 'abort', nodes: ['prod-cp-1'] })).exit).toBe(0);
    await cast.meddle('stop-server', CP);
    await cast.meddle('stop-server', 'prod-cp-2');
    const restarts = done(cast, 'restart-k3s');

    expect((await run.ended).exit).toBe(1);
    expect(done(cast, 'restart-k3s')).toEqual(restarts);
  }));

test.each(['step:shut down', 'step:power on', 'step:uncordon', 'step:verdict'])(
  'the time for which a run is suspended at %s does not count against its timeouts',
  (at) =>
    tell({}, async (cast) => {
      const run = cast.operator.start(resize(WORKER)).at({ at, side: 'after' }, () => run.pause(60 * MINUTE));
      expect((await run.ended).exit).toBe(0);
    }),
);
