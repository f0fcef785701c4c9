import { describe, expect, test } from 'vitest';
import { membershipFlaws } from '../../simulation/checker/turnover.js';
import type { Command } from '../../simulation/record.js';
import type { Cast, ScenarioOptions } from '../../simulation/scenario.js';
import { expectAtRest, expectEmptyPlan } from './ledger.js';
import { CP, done, IN_SERVICE, MINUTE, NEXT_WORKER, nodeNow, outcomeOf, tell, WORKER } from './support.js';

const COUNTS: ScenarioOptions = { layout: 'hcl', hclFile: true };
const accept = ['delete-server'] as const;

function replace(name: string): Command {
  return { name: 'replace', nodes: [name], to: 'cx33', accept };
}

/** Also that nothing is left over, in the cluster, in etcd, in the state or in the configuration. */
function expectTypes(cast: Cast, pool: string, types: readonly string[]): void {
  const { scene } = cast.world.stage;
  expect(scene.nodes.flatMap((node) => (node.pool === pool ? node.type : [])).sort()).toEqual(types);
  expect([...scene.remains, ...membershipFlaws(scene)]).toEqual([]);
  expect(Object.keys(cast.operator.copy.types)).toHaveLength(scene.nodes.length);
  for (const node of scene.nodes) expect(node).toMatchObject(IN_SERVICE);
  expectAtRest(cast);
  expectEmptyPlan(cast);
}

describe.each([
  { layout: 'cluster.yaml', options: {} },
  { layout: 'a count', options: COUNTS },
])('with $layout', ({ options }) => {
  test('a pool gets another architecture, and its database always has a pod', async () => {
    const { scenes } = await tell({ ...options, database: true }, async (cast) => {
      expect(await cast.operator.run(replace('worker'))).toMatchObject({ exit: 0 });
      expectTypes(cast, 'worker', ['cx33', 'cx33']);
    });
    expect(scenes.filter(({ workloads }) => workloads.some(({ name, serving }) => name === 'db' && !serving))).toEqual(
      [],
    );
  });

  test('one control plane becomes three, and all three are replaced, with the API up throughout', async () => {
    const { scenes } = await tell(options, async (cast) => {
      expect(await cast.operator.run({ name: 'scale', nodes: ['cp'], count: 3 })).toMatchObject({ exit: 0 });
      expect(await cast.operator.run(replace('cp'))).toMatchObject({ exit: 0 });
      expectTypes(cast, 'cp', ['cx33', 'cx33', 'cx33']);
    });
    expect(scenes.filter(({ apiUp }) => !apiUp)).toEqual([]);
  });

  describe.each([
    { node: WORKER, pool: 'worker', before: ['cax11', 'cax11'], after: ['cax11', 'cx33'] },
    { node: CP, pool: 'cp', before: ['cax11'], after: ['cx33'] },
  ])('a replace of $node that is killed', ({ node, pool, before, after }) => {
    const killedAt = async (cast: Cast, at: string): Promise<void> => {
      const run = cast.operator.start(replace(node)).at({ at, side: 'after' }, (each) => each.kill());
      expect((await run.ended).exit).toBe('killed');
    };
    const EARLY = [
      'step:create the new server',
      'apply-creation',
      'step:DaemonSets and volume drivers',
      'step:moved pods are Ready',
    ];

    test.each([...EARLY, 'shutdown', 'deleteNode', 'apply-deletion'])(
      'after %s is finished by the same command',
      (at) =>
        tell(options, async (cast) => {
          await killedAt(cast, at);
          expect(await cast.operator.run(replace(node))).toMatchObject({ exit: 0 });
          expectTypes(cast, pool, after);
        }),
    );

    test('after the shutdown is finished by the same command, also once its Node is not Ready', () =>
      tell(options, async (cast) => {
        await killedAt(cast, 'shutdown');
        await cast.sleep(2 * MINUTE);
        expect(await cast.operator.run(replace(node))).toMatchObject({ exit: 0 });
        expectTypes(cast, pool, after);
      }));

    // A member that has been removed cannot come back.
    test.each(pool === 'cp' ? EARLY : [...EARLY, 'shutdown'])('after %s is taken back by abort', (at) =>
      tell(options, async (cast) => {
        await killedAt(cast, at);
        expect(await cast.operator.run({ name: 'abort', nodes: [node] })).toMatchObject({ exit: 0 });
        expectTypes(cast, pool, before);
      }),
    );
  });
});

test.each(['reach-quota', 'sell-out'] as const)('after %s, a replace leaves everything as it was', (meddling) =>
  tell({}, async (cast) => {
    await cast.meddle(meddling, WORKER);
    expect((await cast.operator.run(replace(WORKER))).exit).toBe(1);
    expect(done(cast, 'cordon')).toEqual([]);
    expectTypes(cast, 'worker', ['cax11', 'cax11']);
  }),
);

test('a server that never joins costs the old node nothing, and abort deletes it', () =>
  tell({}, async (cast) => {
    await cast.meddle('block-next-join', WORKER);
    expect((await cast.operator.run(replace(WORKER))).exit).toBe(1);
    expect(done(cast, 'cordon')).toEqual([]);
    expect(await cast.operator.run({ name: 'abort', nodes: [WORKER] })).toMatchObject({ exit: 0 });
    expectTypes(cast, 'worker', ['cax11', 'cax11']);
  }));

test('a server whose apply died is put into the state, and is not created again', () =>
  tell({}, async (cast) => {
    await cast.meddle('kill-next-apply', WORKER);
    await cast.operator.run(replace(WORKER));
    expect(await cast.operator.run(replace(WORKER))).toMatchObject({ exit: 0 });
    expect([done(cast, 'create-server'), done(cast, 'import')]).toEqual([['prod-worker-2'], ['prod-worker-2']]);
    expectTypes(cast, 'worker', ['cax11', 'cx33']);
  }));

test.each(['goes on', 'is killed too'])('a server whose deleting apply died leaves the state, if the run %s', (fate) =>
  tell({}, async (cast) => {
    const retire: Command = { name: 'retire', nodes: [NEXT_WORKER], accept };
    await cast.meddle('kill-next-apply', WORKER);
    await cast.operator
      .start(retire)
      .at({ at: 'apply-deletion', side: 'after' }, (run) => fate !== 'goes on' && run.kill()).ended;
    await cast.sleep(10_000);
    if (fate !== 'goes on') expect(await cast.operator.run(retire)).toMatchObject({ exit: 0 });
    expectTypes(cast, 'worker', ['cax11']);
  }),
);

test('a live node that the configuration has dropped is not taken for the successor', () =>
  tell({ workers: 3 }, async (cast) => {
    await cast.meddle('drop-from-configuration', WORKER);
    expect(await cast.operator.run(replace(WORKER))).toMatchObject({ exit: 0 });
    expect(nodeNow(cast, 'prod-worker-2')).toMatchObject({ ...IN_SERVICE, type: 'cax11' });
    expect(nodeNow(cast, 'prod-worker-3')).toMatchObject(IN_SERVICE);
    expect(done(cast, 'mark')).toEqual([WORKER]);
  }));

test('scale does not delete a successor that a failed replace has cordoned', () =>
  tell({}, async (cast) => {
    const failed = cast.operator
      .start(replace(WORKER))
      .at({ at: 'shutdown', side: 'after' }, () => void cast.meddle('stop-server', 'prod-worker-2'));
    expect(await failed.ended).toMatchObject({ exit: 1 });
    expect(done(cast, 'cordon')).toEqual([WORKER, 'prod-worker-2']);
    await cast.operator.run({ name: 'scale', accept });
    expect(done(cast, 'delete-server')).toEqual([]);
  }));

test('replace does not say "done" when all that it can do is retire the spare of an earlier run', () =>
  tell(COUNTS, async (cast) => {
    await cast.operator
      .start(replace(WORKER))
      .at({ at: 'shutdown', side: 'after' }, () => void cast.meddle('stop-server', 'prod-worker-2')).ended;
    await cast.meddle('remove-marker', WORKER);
    await cast.meddle('start-server', 'prod-worker-2');
    await cast.sleep(2 * MINUTE);
    const refused = outcomeOf(await cast.operator.run(replace(WORKER)));
    expect(refused).toEqual({ exit: 1, said: expect.stringContaining('k3s-rescale retire prod-worker-2') as string });
    expect(done(cast, 'delete-server')).toEqual([]);
  }));

test.each([
  { at: 'shutdown', exit: 0, types: ['cax11'] },
  { at: 'deleteNode', exit: 0, types: ['cax11'] },
  { at: 'step:delete the server', exit: 1, types: ['cax11', 'cax11'] },
])('a journal that is removed before $at leaves no server off', ({ at, exit, types }) =>
  tell({}, async (cast) => {
    const run = cast.operator.start({ name: 'retire', nodes: [WORKER], accept });
    expect(await run.at(at, () => void cast.meddle('remove-journal', WORKER)).ended).toMatchObject({ exit });
    expectTypes(cast, 'worker', types);
  }),
);

test('a control plane whose Node is deleted before it has left etcd can still be replaced', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(replace(CP));
    await run.at('step:remove the etcd member', () => void cast.meddle('delete-node', CP)).ended;
    cast.world.etcd.expel(cast.world.host(CP));
    expect(await cast.operator.run(replace(CP))).toMatchObject({ exit: 0 });
    expectTypes(cast, 'cp', ['cx33']);
  }));

test('abort does not wait for a control plane that has left etcd and lost its marker', () =>
  tell({ controlPlanes: 3 }, async (cast) => {
    const retire: Command = { name: 'retire', nodes: ['prod-cp-2'], accept };
    await cast.operator.start(retire).at('step:last look', (run) => run.kill()).ended;
    await cast.meddle('remove-marker', 'prod-cp-2');
    await cast.meddle('remove-journal', 'prod-cp-2');
    await cast.sleep(2 * MINUTE);
    const refused = outcomeOf(await cast.operator.run({ name: 'abort', nodes: ['prod-cp-2'] }));
    expect(refused).toEqual({ exit: 1, said: expect.stringContaining('k3s-rescale retire prod-cp-2') as string });
  }));

test('a run that has lost its lock as it deleted the server says that the server is deleted', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start({ name: 'retire', nodes: [WORKER], accept });
    run.at({ at: 'apply-deletion', side: 'after' }, () => {
      run.pause(3 * MINUTE);
      cast.colleague.start({ name: 'abort', nodes: [NEXT_WORKER] });
    });
    expect(outcomeOf(await run.ended)).toEqual({
      exit: 1,
      said: expect.stringContaining(`${WORKER} is deleted.`) as string,
    });
  }));

test('a run that wakes up after abort has given its node back cannot delete the server', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start({ name: 'retire', nodes: [WORKER], accept });
    run.at('apply-deletion', () => {
      run.pause(10 * MINUTE);
      cast.colleague.start({ name: 'abort', nodes: [WORKER] });
    });
    expect(await run.ended).toMatchObject({ exit: 1 });
    expect(done(cast, 'delete-server')).toEqual([]);
    expect(nodeNow(cast, WORKER)).toMatchObject(IN_SERVICE);
  }));

test('if one of two members stops just before its removal, its k3s can be started again', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(replace(CP));
    await run.at('step:remove the etcd member', () => void cast.meddle('stop-k3s', CP)).ended;
    expect(cast.world.stage.scene.apiUp).toBe(false);
    expect(nodeNow(cast, CP)).toMatchObject({ retired: false });
  }));

test('abort in another checkout deletes a successor that the apply did not get into the state', () =>
  tell({}, async (cast) => {
    await cast.meddle('kill-next-apply', WORKER);
    await cast.operator.start(replace(WORKER)).at({ at: 'apply-creation', side: 'after' }, (run) => run.kill()).ended;
    await cast.sleep(2 * MINUTE);
    expect(await cast.colleague.run({ name: 'abort', nodes: [WORKER] })).toMatchObject({ exit: 0 });
    expect(done(cast, 'delete-server')).toEqual(['prod-worker-2']);
    expect(cast.colleague.copy.types).not.toHaveProperty('prod-worker-2');
  }));

test('a node with a volume on its disk is retired only with consent', () =>
  tell({}, async (cast) => {
    await cast.meddle('write-local-data', WORKER);
    const refused = outcomeOf(await cast.operator.run({ name: 'retire', nodes: [WORKER], accept }));
    expect(refused).toEqual({ exit: 1, said: expect.stringContaining('holds data that would be deleted') as string });
    expect(nodeNow(cast, WORKER)).toMatchObject(IN_SERVICE);
    await cast.operator.run({ name: 'retire', nodes: [WORKER], accept: [...accept, 'lose-local-data'] });
    expectTypes(cast, 'worker', ['cax11']);
  }));

test('retire refuses a pool, also beside the name of one of its nodes', () =>
  tell({ workers: 3 }, async (cast) => {
    const ending = await cast.operator.run({ name: 'retire', nodes: ['worker', WORKER], accept });
    expect(outcomeOf(ending)).toEqual({ exit: 2, said: expect.stringContaining('"worker" is a pool.') as string });
    expectTypes(cast, 'worker', ['cax11', 'cax11', 'cax11']);
  }));

test('a deleted server is not put back into the configuration because Hetzner then stops answering', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start({ name: 'retire', nodes: [WORKER], accept });
    run.at({ at: 'apply-deletion', side: 'after' }, () => {
      cast.fault('rate-limited', NEXT_WORKER);
      // The fault then hits every request, instead of some.
      cast.world.stage.random.chance = () => true;
    });
    expect(outcomeOf(await run.ended)).toEqual({
      exit: 1,
      said: expect.stringContaining('has not confirmed') as string,
    });
    expect(Object.keys(cast.operator.copy.types)).not.toContain(WORKER);
  }));
