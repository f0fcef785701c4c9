import { expect, test } from 'vitest';
import { describeDifference } from '../../model/kubelet/comparison.js';
import { reviewKubelets } from '../../runbooks/procedures/kubelet/review.js';
import { verifyKubelets } from '../../runbooks/procedures/kubelet/verify.js';
import type { Command } from '../../simulation/record.js';
import type { Cast } from '../../simulation/scenario.js';
import { simulatedSession } from '../support/simulated-session.js';
import { expectAtRest, expectEmptyPlan, openLedger } from './ledger.js';
import { CP, done, MINUTE, NEXT_WORKER, resize, tell, WORKER } from './support.js';

const UNTOUCHED = { typeChanges: 0, evictions: 0, hetznerWrites: 0 };
const ALL = { names: [] };

const rollout = (...nodes: string[]): Command => ({ name: 'kubelet apply', nodes });
const ourFiles = ({ world }: Cast, node: string) =>
  [...world.host(node).files.keys()].flatMap((path) => /(?<=config\.yaml\.d\/)90-.*/.exec(path) ?? []);

async function killAt({ operator }: Cast, step: string, command: Command) {
  const run = operator.start(command).at(`step:${step}`, () => run.kill());
  expect(await run.ended).toMatchObject({ exit: 'killed' });
}

test('reservations wait for the resize', () =>
  tell({}, async (cast) => {
    const pending = expect.objectContaining({ rule: 'resize-pending', severity: 'refusal', risk: 'tight-memory' });
    const concerns = async () => (await reviewKubelets(simulatedSession(cast.operator).session, ALL)).plan.concerns;
    for (const node of [CP, WORKER, NEXT_WORKER]) cast.operator.copy.setType(node, 'cax21');
    expect(await concerns()).toContainEqual(pending);
    expect(await cast.operator.run(resize())).toMatchObject({ exit: 0 });
    expect(await concerns()).not.toContainEqual(pending);
  }));

test('a run killed with a bad file on the only control plane is rolled back by the rerun, from SSH alone', () =>
  tell({ sharedComputer: true }, async (cast) => {
    cast.fault('kubelet-crash', CP);
    await killAt(cast, 'k3s stays up', rollout(CP));
    await cast.sleep(3000);
    expect(cast.world.stage.scene.apiUp).toBe(false);
    expect(ourFiles(cast, CP)).toHaveLength(2);

    expect(await cast.colleague.run(rollout())).toMatchObject({
      exit: 1,
      message: expect.stringContaining('It was rolled back'),
    });
    expect(ourFiles(cast, CP)).toEqual([]);
    expect(new Set([...done(cast, 'cordon'), ...done(cast, 'restart-k3s')])).toEqual(new Set([CP]));
    expectAtRest(cast);
  }));

test('abort takes an unfinished change back', () =>
  tell({}, async (cast) => {
    cast.operator.copy.reservedMi = 300;
    await killAt(cast, 'k3s stays up', rollout(WORKER));
    expect(await cast.operator.run({ name: 'abort', nodes: [WORKER] })).toMatchObject({ exit: 0 });
    expect(ourFiles(cast, WORKER)).toEqual([]);
    expectAtRest(cast);

    const { passed, nodes } = await verifyKubelets(
      simulatedSession(cast.operator).session,
      { names: [WORKER] },
      { lengthMs: 0, intervalMs: 1 },
    );
    expect(passed).toBe(false);
    expect(nodes[0]!.differences.map(describeDifference)).toContain(
      'kubeReserved.memory is not set, and should be 300Mi',
    );
  }));

test('the settings reach every node, through kills, with no pod evicted and no server changed', () =>
  tell({ database: true }, async (cast) => {
    const ledger = openLedger(cast);
    for (const step of ['write', 'restart k3s', 'settings in force', 'unmark']) await killAt(cast, step, rollout());
    expect(await cast.operator.run(rollout())).toMatchObject({ exit: 0 });

    for (const { name, reserved } of cast.world.stage.scene.nodes) {
      expect(reserved).toContain('memory=200Mi');
      expect(ourFiles(cast, name)).toEqual(['90-k3s-rescale-kubelet.yaml']);
    }
    ledger.expectClean({ ...UNTOUCHED, minReadyDatabase: 2 });
    expect(done(cast, 'restart-k3s').at(-1)).toBe(CP);
    expectAtRest(cast);
    expectEmptyPlan(cast);

    const again = openLedger(cast);
    expect(await cast.operator.run(rollout())).toMatchObject({ exit: 0 });
    again.expectClean({ ...UNTOUCHED, cordons: 0, k3sRestarts: 0 });
  }));

test('a control plane is not restarted for a rollback while the quorum depends on it', () =>
  tell({ controlPlanes: 3 }, async (cast) => {
    const run = cast.operator.start({ name: 'kubelet apply', nodes: ['prod-cp-1'] });
    await run.at('step:k3s stays up', () => run.kill()).ended;
    await cast.meddle('stop-server', 'prod-cp-2');
    await cast.sleep(2 * MINUTE);

    const abort = { name: 'abort', nodes: ['prod-cp-1'] } as const;
    expect(await cast.operator.run(abort)).toMatchObject({
      exit: 1,
      message: expect.stringContaining('prod-cp-2 is off'),
    });
    expect(done(cast, 'restart-k3s')).toEqual(['prod-cp-1']);

    await cast.meddle('start-server', 'prod-cp-2');
    await cast.sleep(2 * MINUTE);
    expect((await cast.operator.run(abort)).exit).toBe(0);
    expect(done(cast, 'restart-k3s')).toEqual(['prod-cp-1', 'prod-cp-1']);
  }));
