import { describe, expect, test } from 'vitest';
import { precautionsIn } from '../../simulation/checker/story.js';
import type { Act, ActName, Command, Scene } from '../../simulation/record.js';
import type { Cast } from '../../simulation/scenario.js';
import { EXCLUDED } from '../../simulation/world/scene.js';
import { CP, done, IN_SERVICE, MINUTE, NEXT_WORKER, nodeNow, resize, tell, WORKER } from './support.js';

const surging = (...nodes: string[]): Command => ({ ...resize(...nodes), surgePods: true });
const mailIn = ({ workloads }: Scene) => workloads.find(({ name }) => name === 'mail')!;
const nodeIn = ({ nodes }: Scene, node: string) => nodes.find(({ name }) => name === node)!;

const first = ({ world }: Cast, act: ActName, node: string) =>
  world.stage.entries.find((entry) => (entry as Act).act === act && (entry as Act).node === node)!;
const sceneAt = (cast: Cast, act: ActName, node: string): Scene => first(cast, act, node).scene;

async function placeMail(cast: Cast, node: string): Promise<void> {
  cast.world.workloads.place(cast.world.host(node));
  cast.world.stage.changed();
  await cast.sleep(MINUTE);
}

/** Keeps the Job running, since no timer is set for a pod that has one. */
function neverEnds({ world }: Cast): void {
  world.workloads.pods.find(({ app }) => app.name === 'ci')!.busy = true;
}

describe('a Job with no retry', () => {
  test('is waited for after the cordon', () =>
    tell({ job: true }, async (cast) => {
      neverEnds(cast);
      const { workloads, stage } = cast.world;
      const run = cast.operator.start(resize(WORKER)).at('step:running work', async () => {
        await cast.sleep(40_000);
        expect([done(cast, 'cordon'), done(cast, 'drain')]).toEqual([[WORKER], []]);
        workloads.pods = workloads.pods.filter(({ app }) => app.name !== 'ci');
        stage.changed();
      });
      expect(await run.ended).toMatchObject({ exit: 0 });
    }));

  test('outlives the limit, and the node is given back', () =>
    tell({ job: true }, async (cast) => {
      neverEnds(cast);
      const { exit, message } = await cast.operator.run(resize(WORKER));
      expect([exit, done(cast, 'drain')]).toEqual([1, []]);
      expect(message).toMatch(/shop\/ci-\S+ \(its Job has no retry left\)[^]*--accept kill-jobs/);
      expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax11' });
    }));

  test('is evicted with consent, but only after the limit', () =>
    tell({ job: true }, async (cast) => {
      neverEnds(cast);
      const run = cast.operator.start({ ...resize(WORKER), accept: ['kill-jobs'] }).at('step:drain', () => {
        for (const pod of cast.world.workloads.pods) if (pod.app.name === 'ci') pod.busy = false;
      });
      expect(await run.ended).toMatchObject({ exit: 0 });
      expect(first(cast, 'drain', WORKER).at - first(cast, 'cordon', WORKER).at).toBeGreaterThanOrEqual(MINUTE);
    }));
});

describe('--surge-pods', () => {
  test.each([
    [true, 1],
    [false, 0],
  ])('set to %s keeps %i pod of a lone Deployment serving', (surgePods, fewest) =>
    tell({}, async (cast) => {
      await placeMail(cast, WORKER);
      const began = cast.world.stage.loop.now;
      expect(await cast.operator.run({ ...resize(WORKER), surgePods })).toMatchObject({ exit: 0 });
      const scenes = cast.world.stage.scenes.filter(({ at }) => at >= began);
      expect(Math.min(...scenes.map((scene) => mailIn(scene).serving))).toBe(fewest);
      expect(mailIn(cast.world.stage.scene)).toMatchObject({ serving: 1, surged: false });
    }),
  );

  test('evicts nothing if the second pod does not get ready', () =>
    tell({}, async (cast) => {
      await placeMail(cast, WORKER);
      const { workloads } = cast.world;
      const run = cast.operator.start(surging(WORKER)).at({ at: 'patchReplicas', side: 'after' }, () => {
        workloads.reconcile();
        const second = workloads.pods.findLast(({ app }) => app.name === 'mail')!;
        Object.defineProperty(second, 'state', {
          get: () => (second.app.scale ? 'pending' : 'terminating'),
          set: () => undefined,
        });
      });
      const { exit, message } = await run.ended;
      expect([exit, done(cast, 'drain')]).toEqual([1, []]);
      expect(message).toContain('Deployment shop/mail has no second pod ready');
      expect(mailIn(cast.world.stage.scene)).toMatchObject({ serving: 1, surged: false });
    }));

  test('does not scale again what something has set back', () =>
    tell({}, async (cast) => {
      await placeMail(cast, WORKER);
      const mail = cast.world.workloads.apps.find(({ name }) => name === 'mail')!;
      const run = cast.operator.start(surging(WORKER)).at({ at: 'patchReplicas', side: 'after' }, () => {
        mail.scale = { ...mail.scale!, replicas: 1 };
      });
      expect(await run.ended).toMatchObject({ exit: 0 });
      const scalings = cast.world.stage.entries.filter((entry) => (entry as Act).detail?.startsWith('mail'));
      expect(scalings).toMatchObject([{ act: 'scale' }, { act: 'take-back' }]);
    }));

  test('keeps a number of replicas that somebody has set meanwhile', () =>
    tell({}, async (cast) => {
      await placeMail(cast, WORKER);
      const mail = cast.world.workloads.apps.find(({ name }) => name === 'mail')!;
      const run = cast.operator.start(surging(WORKER)).at('step:drain', () => {
        Object.assign(mail, { replicas: 4, scale: { ...mail.scale, replicas: 4 } });
      });
      expect(await run.ended).toMatchObject({ exit: 0 });
      expect(mailIn(cast.world.stage.scene)).toMatchObject({ serving: 4, surged: false });
    }));
});

test('the only control plane stays up until the pods evicted from it serve', () =>
  tell({}, async (cast) => {
    await placeMail(cast, CP);
    const { workloads, stage } = cast.world;
    const run = cast.operator.start(resize(CP)).at('step:volumes detached', async () => {
      // As if its image took long to pull.
      const pod = workloads.pods.findLast(({ app }) => app.name === 'mail')!;
      let isPulled = false;
      Object.defineProperty(pod, 'state', { get: () => (isPulled ? 'running' : 'pending'), set: () => undefined });
      await cast.sleep(40_000);
      [isPulled, pod.boot] = [true, 1];
      stage.changed();
    });
    expect(await run.ended).toMatchObject({ exit: 0 });
    expect(mailIn(sceneAt(cast, 'shutdown', CP)).serving).toBe(1);
  }));

test('pods are steered away from the nodes that await their turn, and not from those that have had it', () =>
  tell({ workers: 3 }, async (cast) => {
    const workers = [WORKER, NEXT_WORKER, 'prod-worker-2'];
    expect(await cast.operator.run(resize(...workers))).toMatchObject({ exit: 0 });
    const order = done(cast, 'shutdown') as string[];
    for (const [index, node] of order.entries()) {
      const tainted = sceneAt(cast, 'shutdown', node).nodes.filter((each) => each.tainted);
      // In the first turn there is only the control plane to prefer.
      expect(tainted.map(({ name }) => name).sort()).toEqual(index === 0 ? [] : order.slice(index + 1).sort());
    }
    expect(order).toHaveLength(3);
  }));

test("a node leaves the load balancer for its turn, and somebody else's exclusion stays", () =>
  tell({ balancedService: true }, async (cast) => {
    const { nodes, stage } = cast.world;
    nodes.annotate(stage.agent('person'), nodes.get(NEXT_WORKER)!, { labels: { [EXCLUDED]: 'true' } });
    expect(await cast.operator.run(resize(WORKER, NEXT_WORKER))).toMatchObject({ exit: 0 });
    expect(nodeIn(sceneAt(cast, 'shutdown', WORKER), WORKER).excludedBy).toBe('us');
    expect([WORKER, NEXT_WORKER].map((name) => nodeNow(cast, name)?.excludedBy)).toEqual([undefined, 'person']);
  }));

test('a server that is off is excluded too, because somebody may start it before the shutdown', () =>
  tell({ balancedService: true }, async (cast) => {
    const { nodes, stage } = cast.world;
    cast.operator.copy.setType(WORKER, 'cax21');
    expect(await cast.operator.run({ name: 'prepare', nodes: [WORKER] })).toMatchObject({ exit: 0 });
    nodes.annotate(stage.agent('person'), nodes.get(WORKER)!, { labels: { [EXCLUDED]: null } });
    expect(await cast.operator.run({ name: 'apply' })).toMatchObject({ exit: 0 });
    expect(nodeIn(sceneAt(cast, 'change-type', WORKER), WORKER).excludedBy).toBe('us');
    expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, excludedBy: undefined });
  }));

test('an exclusion that is removed before the shutdown is put back, and the cloud controller gets its time again', () =>
  tell({ balancedService: true }, async (cast) => {
    const { nodes, stage } = cast.world;
    const run = cast.operator.start(resize(WORKER)).at('step:plan and inspect again', () => {
      nodes.annotate(stage.agent('person'), nodes.get(WORKER)!, { labels: { [EXCLUDED]: null } });
    });
    expect(await run.ended).toMatchObject({ exit: 0 });
    const shutdown = first(cast, 'shutdown', WORKER);
    const before = stage.entries.slice(0, stage.entries.indexOf(shutdown));
    const excluded = before.findLast(({ scene }) => !nodeIn(scene, WORKER).excludedBy)!;
    expect(shutdown.at - excluded.at).toBeGreaterThanOrEqual(5000);
  }));

describe.each<Command>([resize(WORKER, NEXT_WORKER), { name: 'abort', nodes: [WORKER] }])(
  'one $name without --surge-pods removes all that a killed run has added',
  (rerun) => {
    test.each(['patchTaints', 'patchReplicas', 'evictPods', 'shutdown', 'apply', 'uncordon'])('after %s', (at) =>
      tell({ workers: 3, balancedService: true, sharedComputer: true }, async (cast) => {
        await placeMail(cast, WORKER);
        await cast.operator.start(surging(WORKER, NEXT_WORKER)).at({ at, side: 'after' }, (run) => run.kill()).ended;
        await cast.sleep(MINUTE);
        expect(precautionsIn(cast.world.stage.scene)).not.toEqual([]);
        expect(await cast.operator.run(rerun)).toMatchObject({ exit: 0 });
        expect(precautionsIn(cast.world.stage.scene)).toEqual([]);
        expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, excludedBy: undefined });
      }),
    );
  },
);

test('status tells of a taint that a run left when it was killed between two nodes, and an idle apply removes it', () =>
  tell({ workers: 3, sharedComputer: true }, async (cast) => {
    const { operator } = cast;
    await operator.start(resize(WORKER, NEXT_WORKER)).at({ at: 'step:preflight', nth: 3 }, (run) => run.kill()).ended;
    expect(precautionsIn(cast.world.stage.scene)).toEqual([`${NEXT_WORKER} has our taint`]);
    expect(await operator.run({ name: 'status' })).toMatchObject({ status: { isClean: false } });
    expect(await operator.run({ name: 'apply', nodes: [WORKER] })).toMatchObject({ exit: 0 });
    expect(await operator.run({ name: 'status' })).toMatchObject({ status: { isClean: true } });
  }));
