import { describe, expect, test } from 'vitest';
import type { Command } from '../../simulation/record.js';
import type { Cast } from '../../simulation/scenario.js';
import { expectAtRest, expectEmptyPlan } from './ledger.js';
import { done, IN_SERVICE, MINUTE, nodeNow, resize, tell } from './support.js';

const WORKERS = [0, 1, 2, 3, 4].map((key) => `prod-worker-${key}`);
const IN_WAVES: Command = { ...resize(...WORKERS), maxUnavailable: 2 };

/** The nodes that were marked together, for each time that none had been. */
function wavesSoFar({ world }: Cast): string[][] {
  const waves: string[][] = [];
  for (const entry of world.stage.entries) {
    if (entry.kind !== 'act' || entry.act !== 'mark') continue;
    if (entry.scene.nodes.every(({ marker }) => marker === undefined)) waves.push([]);
    waves.at(-1)?.push(String(entry.node));
  }
  return waves;
}

test('the first node goes alone, later workers go together, and each control plane goes alone', () =>
  tell({ workers: 5, controlPlanes: 3 }, async (cast) => {
    expect((await cast.operator.run({ ...resize(), maxUnavailable: 2 })).exit).toBe(0);
    const waves = wavesSoFar(cast);
    expect(waves[0]).toHaveLength(1);
    expect(Math.max(...waves.map(({ length }) => length))).toBe(2);
    expect(waves.slice(-3)).toEqual([['prod-cp-0'], ['prod-cp-1'], ['prod-cp-2']]);
    expectAtRest(cast);
    expectEmptyPlan(cast);
  }));

test.each(['change-fails', 'change-refused', 'blocked-drain'] as const)(
  'after %s on one node of a wave, all of it is back in service, and no further wave begins',
  (fault) =>
    tell({ workers: 5 }, async (cast) => {
      const run = cast.operator.start(IN_WAVES).at({ at: 'step:cordon', nth: 3 }, ({ inHand }) => {
        for (const name of fault === 'blocked-drain' ? WORKERS : [String(inHand)]) cast.fault(fault, name);
      });
      expect((await run.ended).exit).toBe(1);
      expect(wavesSoFar(cast).map(({ length }) => length)).toEqual([1, 2]);
      for (const name of WORKERS) expect(nodeNow(cast, name)).toMatchObject(IN_SERVICE);
    }),
);

describe('a run that is killed in the middle of a wave is finished by the same command', () => {
  test.each([
    { at: 'step:cordon', nth: 3 },
    { at: 'step:drain', nth: 3 },
    { at: 'shutdown', nth: 2, side: 'after' },
    { at: 'shutdown', nth: 3, side: 'after' },
    { at: 'apply', nth: 2, skip: 1 },
    { at: 'uncordon', nth: 2, side: 'after' },
  ] as const)('at %j', (moment) =>
    tell({ workers: 5 }, async (cast) => {
      const killed = await cast.operator.start(IN_WAVES).at(moment, (run) => run.kill()).ended;
      expect([killed.exit, wavesSoFar(cast).length]).toEqual(['killed', 2]);
      expect(await cast.operator.run(IN_WAVES)).toMatchObject({ exit: 0 });
      expect(done(cast, 'change-type').sort()).toEqual(WORKERS);
      expectAtRest(cast);
      expectEmptyPlan(cast);
    }),
  );
});

test("a node that somebody resizes and starts after the wave's plan was made does not lose its power", () =>
  tell({ workers: 5 }, async (cast) => {
    const run = cast.operator.start(IN_WAVES);
    let mate = '';
    run.at({ at: 'step:apply', nth: 2 }, () => {
      run.pause(90_000);
      mate = String(wavesSoFar(cast)[1]?.[1]);
      void cast.meddle('resize-in-console', mate);
    });
    await run.ended;
    expect(done(cast, 'change-type', 'person')).toEqual([mate]);
    expect(done(cast, 'cut')).toEqual([]);
  }));

test('a wave that wakes up without its lock takes it back once, and starts each server that it turned off', () =>
  tell({ workers: 5 }, async (cast) => {
    const run = cast.operator.start({ ...IN_WAVES, maxUnavailable: 3 });
    await new Promise((paused) => run.at({ at: 'shutdown', nth: 2 }, () => paused(run.pause(10 * MINUTE))));
    const [deaf = '', ...others] = wavesSoFar(cast)[1] ?? [];
    cast.fault('shutdown-ignored', deaf);
    expect((await cast.colleague.run({ name: 'kubelet apply', nodes: [] })).exit).toBe(1);
    const { exit, message } = await run.ended;
    expect(exit).toBe(1);
    expect(others).not.toEqual([]);
    expect(done(cast, 'poweron').toSorted()).toEqual(others.toSorted());
    expect.soft(message).not.toContain(`powered ${deaf} on`);
    // The run's own, the colleague's, and one for the repairs.
    expect(done(cast, 'lock')).toHaveLength(3);
  }));
