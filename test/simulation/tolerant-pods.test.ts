import { expect, test } from 'vitest';
import { done, NEXT_WORKER, resize, tell, WORKER } from './support.js';

// Where the scheduler puts a replacement is a matter of chance, so each story is told with many seeds.
const SEEDS = Array.from({ length: 25 }, (_, index) => index + 1);

test("pods that tolerate the cordon keep their budget, also those that an earlier node's drain has moved", async () => {
  let shutdowns = 0;
  for (const seed of SEEDS) {
    await tell({ seed, tolerant: true }, async (cast) => {
      await cast.operator.run(resize(WORKER, NEXT_WORKER));
      shutdowns += done(cast, 'shutdown').length;
      const serving = cast.world.stage.scenes.map(
        ({ workloads }) => workloads.find(({ name }) => name === 'edge')?.serving,
      );
      expect(serving).not.toContain(0);
    });
  }
  expect(shutdowns).toBeGreaterThan(SEEDS.length);
});

test('a node is not shut down when both replicas have come back to it since its drain', () =>
  tell({ tolerant: true }, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at('step:plan and inspect again', () => {
      run.pause(15_000);
      const { workloads, stage } = cast.world;
      for (const pod of workloads.pods.filter(({ app }) => app.name === 'edge')) {
        const fresh = {
          uid: stage.unique(),
          created: stage.loop.stamp(),
          host: cast.world.host(WORKER),
          returned: true,
        };
        workloads.pods[workloads.pods.indexOf(pod)] = { ...pod, ...fresh, state: 'pending', busy: false };
      }
      stage.changed();
    });
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('budget') });
    expect(done(cast, 'shutdown')).toEqual([]);
  }));

test('a pod that lands on the node after its drain is not taken down with it', () =>
  tell({}, async (cast) => {
    const run = cast.operator
      .start(resize(WORKER))
      .at('step:plan and inspect again', () => cast.meddle('place-pod', WORKER));
    expect((await run.ended).exit).toBe(1);
    expect(done(cast, 'shutdown')).toEqual([]);
  }));
