import { expect, test } from 'vitest';
import type { Ending } from '../../simulation/record.js';
import { done, IN_SERVICE, MINUTE, nodeNow, resize, tell, WORKER } from './support.js';

test.each(['step:upload the snapshot', 'step:stop k3s'])(
  'a restore that is paused at %s does not stop k3s under a run that has begun meanwhile',
  (moment) =>
    tell({}, async (cast) => {
      await cast.operator.run({ name: 'snapshot' });
      let rival: Promise<Ending> | undefined;
      const restore = cast.operator.start({ name: 'restore' }).at(moment, () => {
        restore.pause(0.5 * MINUTE);
        rival = cast.colleague.run(resize(WORKER));
      });
      expect(await restore.ended).toMatchObject({
        exit: 1,
        message: expect.stringMatching(/Another run holds the lock[^]*k3s was not stopped/),
      });
      expect(await rival).toMatchObject({ exit: 0 });
      expect(done(cast, 'stop-k3s')).toEqual([]);
      expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax21' });
    }),
);

test('a node that was prepared after the snapshot is cordoned again, and stays off for its deploy', () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    cast.pipeline.copy.setType(WORKER, 'cax21');
    expect(await cast.pipeline.run({ name: 'prepare', nodes: [WORKER] })).toMatchObject({ exit: 0 });
    expect(await cast.operator.run({ name: 'restore' })).toMatchObject({ exit: 1 });
    expect(nodeNow(cast, WORKER)).toMatchObject({ status: 'off', marker: 'prepare', cordonBy: expect.any(Number) });

    await cast.meddle('deploy', WORKER, cast.pipeline);
    expect(await cast.pipeline.run({ name: 'finish', nodes: [WORKER] })).toMatchObject({ exit: 0 });
    expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax21' });
  }));

test("a restore that then meets another run's lock does not say that nothing was changed", () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    const restore = cast.operator.start({ name: 'restore' }).at('step:read the nodes', () => {
      restore.pause(0.5 * MINUTE);
      cast.colleague.start(resize(WORKER));
    });
    const { message } = await restore.ended;
    expect(message).toMatch(/etcd has been restored[^]*Another run holds the lock/);
    expect(message).not.toMatch(/Nothing was changed|run this again/);
  }));
