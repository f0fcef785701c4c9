// A procedure is one file. The lock, the guard, the journal, the verdict and `abort` come from the engine.
import { describe, expect, test, vi } from 'vitest';
import { perform } from '../../../runbooks/procedures/perform.js';
import type { Cast } from '../../../simulation/scenario.js';
import { CP, done, IN_SERVICE, MINUTE, NEXT_WORKER, nodeNow, tell, WORKER } from '../../simulation/support.js';
import { simulatedSession } from '../../support/simulated-session.js';
import { reboot } from './reboot.js';

// Its line in the list, without which `abort` would not know its markers.
vi.mock(import('../../../runbooks/procedures/list.js'), async (original) => ({
  PROCEDURES: [...(await original()).PROCEDURES, { load: async () => (await import('./reboot.js')).reboot }],
}));

const rebooting = ({ operator }: Cast, ...names: string[]) =>
  perform(simulatedSession(operator).session, reboot, { names });

test.each([1, 3] as const)(
  'it power-cycles each node once, workers first, with %d control planes',
  async (controlPlanes) => {
    await tell({ controlPlanes, database: true, maintenance: true }, async (cast) => {
      const all = [WORKER, NEXT_WORKER, ...[CP, 'prod-cp-1', 'prod-cp-2'].slice(0, controlPlanes)];
      const { nodes, verdict } = await rebooting(cast);
      expect([nodes.map(({ node }) => node), done(cast, 'shutdown'), verdict.remarks]).toEqual([all, all, []]);
      for (const name of all) expect(nodeNow(cast, name)).toMatchObject({ ...IN_SERVICE, type: 'cax11' });
      expect(cast.world.stage.scene).toMatchObject({ held: false, lockHolder: undefined });
    });
  },
);

test('a drain that does not end gives the node back', () =>
  tell({}, async (cast) => {
    cast.fault('blocked-drain', WORKER);
    await expect(rebooting(cast, WORKER)).rejects.toThrow(/drain/);
    expect(done(cast, 'shutdown')).toEqual([]);
    expect(nodeNow(cast, WORKER)).toMatchObject(IN_SERVICE);
  }));

describe.each(['drain', 'shut down', 'power on'])('killed at "%s"', (step) => {
  async function killed(cast: Cast): Promise<void> {
    const { session, killedAt } = simulatedSession(cast.operator);
    await Promise.race([killedAt(step), perform(session, reboot, { names: [NEXT_WORKER] })]);
    await cast.sleep(MINUTE);
    expect(nodeNow(cast, NEXT_WORKER)).toMatchObject({ marker: 'reboot', inJournal: true });
  }

  test('a rerun finishes that node first', () =>
    tell({}, async (cast) => {
      await killed(cast);
      await rebooting(cast, WORKER, NEXT_WORKER);
      expect(done(cast, 'shutdown')).toEqual([NEXT_WORKER, WORKER]);
      for (const name of [WORKER, NEXT_WORKER]) expect(nodeNow(cast, name)).toMatchObject(IN_SERVICE);
    }));

  test('no other node is touched, by it or by a resize, until abort has brought that one back', () =>
    tell({}, async (cast) => {
      await killed(cast);
      await expect(rebooting(cast, WORKER)).rejects.toThrow('Refused');
      expect(await cast.colleague.run({ name: 'apply', nodes: [WORKER], to: 'cax21' })).toMatchObject({
        exit: 1,
        concerns: expect.arrayContaining([expect.stringContaining('"reboot" by ada@laptop')]),
      });
      expect(done(cast, 'cordon')).not.toContain(WORKER);
      expect(await cast.colleague.run({ name: 'abort', nodes: [NEXT_WORKER] })).toMatchObject({ exit: 0 });
      expect(nodeNow(cast, NEXT_WORKER)).toMatchObject(IN_SERVICE);
    }));
});
