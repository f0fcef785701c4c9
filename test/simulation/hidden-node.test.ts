import { describe, expect, test } from 'vitest';
import type { Cast } from '../../simulation/scenario.js';
import { done, IN_SERVICE, MINUTE, NEXT_WORKER, nodeNow, tell, WORKER } from './support.js';

async function leaveOff(cast: Cast): Promise<void> {
  for (const name of [WORKER, NEXT_WORKER]) cast.operator.copy.setType(name, 'cax21');
  await cast.operator.start({ name: 'apply' }).at('step:apply', (run) => run.kill()).ended;
  await cast.sleep(MINUTE);
}

describe.each(['hcl', 'cluster.yaml'] as const)('a server that a killed run left off, in a %s project', (layout) => {
  describe.each([['delete-node'], ['remove-marker'], ['remove-journal'], ['delete-node', 'remove-journal']] as const)(
    'after %s %s',
    (...meddlings) => {
      const hide = async (cast: Cast): Promise<void> => {
        await leaveOff(cast);
        for (const meddling of meddlings) await cast.meddle(meddling, WORKER);
      };

      test('keeps every other node from going down', () =>
        tell({ layout }, async (cast) => {
          await hide(cast);
          const run = cast.operator.start({ name: 'apply', nodes: [NEXT_WORKER] });
          run.at('evictPods', () => expect(nodeNow(cast, WORKER)?.status).toBe('running'));
          const { exit } = await run.ended;
          if (nodeNow(cast, WORKER)?.status !== 'running') {
            expect(exit).toBe(1);
            expect(done(cast, 'shutdown')).toEqual([WORKER]);
          }
        }));

      test('shows in the status', () =>
        tell({ layout }, async (cast) => {
          await hide(cast);
          expect((await cast.colleague.run({ name: 'status' })).status?.isClean).toBe(false);
        }));
    },
  );

  test('is brought back by abort, although its Node is gone', () =>
    tell({ layout }, async (cast) => {
      await leaveOff(cast);
      await cast.meddle('delete-node', WORKER);
      expect((await cast.colleague.run({ name: 'abort', nodes: [WORKER] })).exit).toBe(0);
      expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax11' });
    }));

  test('is finished by the same command, although its Node is gone', () =>
    tell({ layout }, async (cast) => {
      await leaveOff(cast);
      await cast.meddle('delete-node', WORKER);
      expect(await cast.operator.run({ name: 'apply' })).toMatchObject({ exit: 0 });
      for (const name of [WORKER, NEXT_WORKER])
        expect(nodeNow(cast, name)).toMatchObject({ ...IN_SERVICE, type: 'cax21' });
    }));
});
