import { expect, test } from 'vitest';
import { CP, done, MINUTE, NEXT_WORKER, outcomeOf, resize, tell, WORKER } from './support.js';

const ROLL = { ...resize(WORKER, NEXT_WORKER), soakMs: 10 * MINUTE };

test('a run with nothing to do does not cut short the pause that another has begun', () =>
  tell({}, async (cast) => {
    await cast.operator.start(ROLL).at('step:unmark', (run) => cast.sleep(20_000).then(() => run.kill())).ended;
    expect(await cast.operator.run(resize(WORKER))).toMatchObject({ exit: 0 });

    const rerun = cast.operator.start(ROLL);
    await cast.sleep(5 * MINUTE);
    expect(done(cast, 'cordon')).toEqual([WORKER]);
    expect(await rerun.ended).toMatchObject({ exit: 0 });
  }));

test('only the abort of its own node writes off what a soak has found', () =>
  tell({}, async (cast) => {
    await cast.operator
      .start(ROLL)
      .at('step:unmark', () => cast.sleep(20_000).then(() => cast.meddle('degrade-workload', WORKER))).ended;
    const stillFails = { exit: 1, said: expect.stringContaining(`k3s-rescale abort ${WORKER}`) };
    expect(await cast.operator.run({ name: 'abort', nodes: [CP] })).toMatchObject({ exit: 0 });
    expect(outcomeOf(await cast.operator.run(resize(WORKER)))).toEqual(stillFails);
    expect(outcomeOf(await cast.operator.run(ROLL))).toEqual(stillFails);
    expect(done(cast, 'cordon')).toEqual([WORKER]);

    expect(await cast.operator.run({ name: 'abort', nodes: [WORKER] })).toMatchObject({ exit: 0 });
    expect(await cast.operator.run(ROLL)).toMatchObject({ exit: 0 });
  }));

test('a rerun does not take what the drain of a stopped run has left behind for the normal state', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at('step:volumes detached', async () => {
      run.stop();
      await cast.meddle('degrade-workload', WORKER);
    });
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('our cordon is lifted') });
    expect(outcomeOf(await cast.operator.run(resize(WORKER)))).toEqual({
      exit: 1,
      said: expect.stringContaining('shop/mail'),
    });
    expect(done(cast, 'shutdown')).toEqual([]);
  }));
