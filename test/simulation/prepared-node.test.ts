import { describe, expect, test } from 'vitest';
import type { Cast } from '../../simulation/scenario.js';
import { CP, done, IN_SERVICE, MINUTE, nodeNow, resize, tell, WORKER } from './support.js';

async function prepare({ pipeline }: Cast, node: string): Promise<void> {
  pipeline.copy.setType(node, 'cax21');
  expect(await pipeline.run({ name: 'prepare', nodes: [node] })).toMatchObject({ exit: 0 });
}

describe.each([1, 3] as const)('with %i control planes', (controlPlanes) => {
  describe.each([true, false])('and a checkout that has the new type: %s', (isCurrent) => {
    test.each([{ ...resize(WORKER), to: 'no-such-type' }, { name: 'kubelet apply' } as const])(
      'a refused $name leaves the prepared control plane off for the deploy',
      (command) =>
        tell({ controlPlanes }, async (cast) => {
          await prepare(cast, CP);
          if (isCurrent) cast.operator.copy.setType(CP, 'cax21');
          expect((await cast.operator.run(command)).exit).toBe(1);
          expect(nodeNow(cast, CP)?.status).toBe('off');

          await cast.meddle('deploy', CP, cast.pipeline);
          expect(await cast.pipeline.run({ name: 'finish', nodes: [CP] })).toMatchObject({ exit: 0 });
          expect(done(cast, 'cut')).toEqual([]);
          expect(nodeNow(cast, CP)).toMatchObject({ ...IN_SERVICE, type: 'cax21' });
        }),
    );
  });

  test.each(['step:drain', 'step:last look', 'shutdown'])(
    'SIGTERM at %s of a prepare lets kured and upgrades go',
    (moment) =>
      tell({ controlPlanes, maintenance: true }, async (cast) => {
        cast.operator.copy.setType(CP, 'cax21');
        const run = cast.operator.start({ name: 'prepare', nodes: [CP] }).at(moment, () => run.stop());
        expect((await run.ended).exit).toBe(1);
        expect(nodeNow(cast, CP)).toMatchObject(IN_SERVICE);
        expect(cast.world.stage.scene).toMatchObject({ held: false, kuredIsFree: true });
      }),
  );
});

test('a prepare that finds its marker gone at the end starts the server again', () =>
  tell({}, async (cast) => {
    cast.operator.copy.setType(WORKER, 'cax21');
    const run = cast.operator.start({ name: 'prepare', nodes: [WORKER] }).at('step:verdict', () => {
      void cast.meddle('remove-marker', WORKER);
      void cast.meddle('remove-journal', WORKER);
    });
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('was powered on') });
    expect(nodeNow(cast, WORKER)?.status).toBe('running');
  }));

test('a prepare that loses the API at the end says that it has turned the server off', () =>
  tell({}, async (cast) => {
    cast.operator.copy.setType(WORKER, 'cax21');
    const run = cast.operator
      .start({ name: 'prepare', nodes: [WORKER] })
      .at('step:verdict', () => cast.meddle('stop-k3s', CP));
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining(`turned ${WORKER} off`) });
  }));

test('status shows a hold that a killed run has left with no node marked', () =>
  tell({ maintenance: true }, async (cast) => {
    await cast.operator.start(resize(WORKER)).at('step:snapshot', (run) => run.kill()).ended;
    await cast.sleep(MINUTE);
    expect(cast.world.stage.scene.held).toBe(true);
    expect((await cast.colleague.run({ name: 'status' })).status?.isClean).toBe(false);
  }));

test('prepare of one of three control planes is not done if the API is down because a second has failed', () =>
  tell({ controlPlanes: 3 }, async (cast) => {
    cast.operator.copy.setType(CP, 'cax21');
    const run = cast.operator
      .start({ name: 'prepare', nodes: [CP] })
      .at({ at: 'shutdown', side: 'after' }, () => void cast.meddle('stop-k3s', 'prod-cp-1'));
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('Not done') });
  }));

test('a prepare that cannot release its lock still says that its server is off', () =>
  tell({}, async (cast) => {
    cast.operator.copy.setType(WORKER, 'cax21');
    const run = cast.operator.start({ name: 'prepare', nodes: [WORKER] }).at('step:unlock', () => {
      cast.world.etcd.isCutOff = true;
    });
    expect(await run.ended).toMatchObject({
      exit: 1,
      message: expect.stringContaining(`${WORKER} is drained and off`),
    });
  }));

test('a prepare that fails its verdict and has lost its lock says how to bring the server back', () =>
  tell({}, async (cast) => {
    cast.operator.copy.setType(WORKER, 'cax21');
    const run = cast.operator.start({ name: 'prepare', nodes: [WORKER] });
    run.at('step:verdict', () => cast.meddle('stop-k3s', 'prod-worker-1'));
    run.at('step:see that no apply is at work', () => cast.meddle('delete-lease', WORKER));
    expect(await run.ended).toMatchObject({
      exit: 1,
      message: expect.stringContaining(`k3s-rescale finish ${WORKER}`),
    });
  }));
