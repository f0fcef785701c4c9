import { expect, test } from 'vitest';
import { CP, MINUTE, NEXT_WORKER, nodeNow, outcomeOf, resize, tell, WORKER } from './support.js';

test('a node that was resized in the console and never came up is not called verified', () =>
  tell({}, async (cast) => {
    cast.fault('never-boots', WORKER);
    await cast.meddle('resize-in-console', WORKER);
    cast.operator.copy.setType(WORKER, 'cax21');
    await cast.sleep(2 * MINUTE);
    expect(nodeNow(cast, WORKER)).toMatchObject({ type: 'cax21', ready: false });

    expect(outcomeOf(await cast.operator.run({ name: 'apply' }))).toMatchObject({
      exit: 1,
      said: expect.stringContaining(WORKER),
    });
  }));

test.each([true, false])(
  'a node that never came up is not called verified after a restore (the API answered before it: %s)',
  (answered) =>
    tell({}, async (cast) => {
      cast.fault('never-boots', WORKER);
      expect((await cast.operator.run(resize(WORKER))).exit).toBe(1);
      if (!answered) await cast.meddle('stop-k3s', CP);
      expect((await cast.operator.run({ name: 'restore' })).exit).toBe(1);
      await cast.sleep(2 * MINUTE);
      expect(nodeNow(cast, WORKER)).toMatchObject({ inJournal: answered, ready: false });

      expect((await cast.operator.run(resize(WORKER))).exit).toBe(1);
    }),
);

test.each(['stop-k3s', 'stop-server', 'delete-node'] as const)(
  'a run does not exit 0 after %s on another node, while that may still look Ready',
  (meddling) =>
    tell({}, async (cast) => {
      const run = cast.operator.start(resize(WORKER)).at('step:state', async () => {
        run.pause(15_000);
        await cast.meddle(meddling, NEXT_WORKER);
      });
      expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining(NEXT_WORKER) });
    }),
);

test('a restore fails if a control plane has no Node afterwards', () =>
  tell({ layout: 'hcl' }, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    const run = cast.operator
      .start({ name: 'restore' })
      .at('step:read the nodes', () => cast.meddle('delete-node', CP));
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining(`${CP} has no Node`) });
  }));

test('a workload that fails just after a node was brought back is not taken for the normal state', () =>
  tell({}, async (cast) => {
    await cast.meddle('stop-server', NEXT_WORKER);
    await cast.sleep(2 * MINUTE);
    cast.operator.copy.setType(WORKER, 'cax21');
    const run = cast.operator.start({ name: 'apply' }).at('step:unmark', () => cast.meddle('degrade-workload', WORKER));
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('shop/mail') });
  }));
