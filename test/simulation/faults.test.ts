// What a resize says and leaves behind at each fault, and that the same command finishes once the fault is gone.
import { expect, test } from 'vitest';
import type { FaultName } from '../../lab/faults.js';
import type { Cast } from '../../simulation/scenario.js';
import { clearFaults } from '../../simulation/world/faults.js';
import { expectAtRest, openLedger } from './ledger.js';
import { CP, nodeNow, resize, tell, WORKER } from './support.js';

type Ledger = ReturnType<typeof openLedger>;

const tellWithLedger = (story: (cast: Cast, ledger: Ledger) => Promise<void>) =>
  tell({ workers: 3, database: true }, (cast) => story(cast, openLedger(cast)));

async function runInto(cast: Cast, fault: FaultName, node = WORKER): Promise<string> {
  cast.fault(fault, node);
  const { exit, message, concerns = [] } = await cast.operator.run(resize(node));
  expect(exit, message).toBe(1);
  return [...concerns, message].join('\n');
}

async function expectRerunFinishes(cast: Cast, ledger: Ledger, node = WORKER, expected = {}) {
  clearFaults(cast.world);
  expect(await cast.operator.run(resize(node))).toMatchObject({ exit: 0 });
  expect(nodeNow(cast, node)?.type).toBe('cax21');
  ledger.expectClean({ typeChanges: 1, ...expected });
  expectAtRest(cast);
}

function workerWith({ world }: Cast, workload: string): string {
  const { nodes } = world.stage.scene;
  return nodes.find(({ isControlPlane, pods }) => !isControlPlane && pods.some((pod) => pod.workload === workload))!
    .name;
}

test.each<[FaultName, RegExp]>([
  ['disk-not-grown', /did not grow all the way: block device is 38\.1 GiB/],
  ['filesystem-stuck', /did not grow all the way: filesystem is 36\.8 GiB/],
])('%s fails with the layer named, and the node stays cordoned', (fault, message) =>
  tellWithLedger(async (cast, ledger) => {
    expect(await runInto(cast, fault)).toMatch(message);
    ledger.expectClean({ typeChanges: 1, nodesCordoned: [WORKER] });
    await expectRerunFinishes(cast, ledger, WORKER, { cordons: 1 });
  }),
);

test.each<[FaultName, RegExp, number]>([
  ['partition-not-grown', /partition is .* Growing it/, 1],
  ['filesystem-not-grown', /filesystem is .* Growing it/, 1],
  ['stale-capacity', /k3s is restarted/, 1],
  ['stays-off', /"step-done","node":"[^"]+","step":"power on"/, 0],
])('%s is mended by the run itself', (fault, message, k3sRestarts) =>
  tellWithLedger(async (cast, ledger) => {
    cast.fault(fault, WORKER);
    // By then k3s has started, and has read the old size.
    const run = cast.operator.start(resize(WORKER)).at('growStorage', () => run.pause(10_000));
    expect(await run.ended).toMatchObject({ exit: 0 });
    expect(run.events.map((event) => JSON.stringify(event)).join('\n')).toMatch(message);
    ledger.expectClean({ typeChanges: 1, k3sRestarts });
    expectAtRest(cast);
  }),
);

test.each<[FaultName, RegExp]>([
  ['out-of-stock', /cax21 is not available in nbg1: it is sold out/],
  ['snapshot-corrupt', /snapshot pre-cax21-\S+ from prod-cp-0 is damaged/],
  ['snapshot-missing', /saved no snapshot/],
])('%s stops the run before the cordon', (fault, message) =>
  tellWithLedger(async (cast, ledger) => {
    expect(await runInto(cast, fault)).toMatch(message);
    ledger.expectClean({ typeChanges: 0, cordons: 0, hetznerWrites: 0 });
    await expectRerunFinishes(cast, ledger);
  }),
);

test('a blocked drain names the pod and the budget, and our cordon is lifted', () =>
  tellWithLedger(async (cast, ledger) => {
    const node = workerWith(cast, 'web');
    const message = await runInto(cast, 'blocked-drain', node);
    expect(message).toMatch(/did not drain in 1m .*budget shop\/web/);
    expect(message).toMatch(/did not drain.*shop\/web-/);
    expect(message).toContain('the server was not touched, and our cordon is lifted');
    ledger.expectClean({ typeChanges: 0, cordons: 1, hetznerWrites: 0 });
    await expectRerunFinishes(cast, ledger, node);
  }));

test('a volume that does not detach keeps the server on', () =>
  tellWithLedger(async (cast, ledger) => {
    const node = workerWith(cast, 'db');
    expect(await runInto(cast, 'volume-stuck', node)).toMatch(/step "volumes detached" did not pass.*shop\/\S*db/);
    ledger.expectClean({ typeChanges: 0, cordons: 1, hetznerWrites: 0 });
    clearFaults(cast.world);
    await cast.sleep(30_000);
    await expectRerunFinishes(cast, ledger, node);
  }));

test.each<FaultName>(['change-refused', 'change-fails'])(
  'after %s the node is back in service at its old type',
  (fault) =>
    tellWithLedger(async (cast, ledger) => {
      const message = await runInto(cast, fault);
      expect(message).toContain('is running, verified and back in service as cax11');
      expect(message).toContain('config and server differ');
      ledger.expectClean({ typeChanges: 0 });
      expectAtRest(cast);
      await expectRerunFinishes(cast, ledger);
    }),
);

test('a guest that ignores the shutdown keeps its power', () =>
  tellWithLedger(async (cast, ledger) => {
    expect(await runInto(cast, 'shutdown-ignored')).toMatch(/power was not cut.*--accept hard-poweroff/s);
    ledger.expectClean({ typeChanges: 0, nodesCordoned: [WORKER] });
    await expectRerunFinishes(cast, ledger);
  }));

test('by consent, a guest that ignores the shutdown has its power cut', () =>
  tellWithLedger(async (cast, ledger) => {
    cast.fault('shutdown-ignored', WORKER);
    expect(await cast.operator.run({ ...resize(WORKER), accept: ['hard-poweroff'] })).toMatchObject({ exit: 0 });
    ledger.expectClean({ typeChanges: 1, hardPowerCuts: 1 });
  }));

test('a node that never boots stays cordoned and marked, with what there is to know about it', () =>
  tellWithLedger(async (cast, ledger) => {
    const message = await runInto(cast, 'never-boots');
    expect(message).toMatch(
      /"guest" got no answer.*Hetzner:\n +running.*change_server_type.*Node conditions:.*Node events:.*k3s journal:/s,
    );
    expect(message).toContain('It stays cordoned and marked');
    expect(message).not.toContain('The state given above');
    expect(nodeNow(cast, WORKER)?.marker).toBeDefined();
    ledger.expectClean({ typeChanges: 1, nodesCordoned: [WORKER] });
    await expectRerunFinishes(cast, ledger, WORKER, { cordons: 1 });
  }));

test('a report on a node says how old it is, if the clean-up then waited for the API', () =>
  tell({ controlPlanes: 1 }, async (cast) => {
    const run = cast.operator
      .start(resize(WORKER))
      .at('step:cordon', () => void cast.meddle('stop-k3s', CP))
      .at('step:look at the node', () => void cast.sleep(30_000).then(() => cast.meddle('stop-server', WORKER)));
    expect((await run.ended).message).toMatch(/is running as cax11.*The state given above was read 1m\b.* ago/s);
  }));

test('a stop while a volume is awaited lifts the cordon', () =>
  tellWithLedger(async (cast, ledger) => {
    const node = workerWith(cast, 'db');
    cast.fault('volume-stuck', node);
    const run = cast.operator
      .start(resize(node))
      .at('step:volumes detached', () => run.stop())
      .at('step:uncordon', () => clearFaults(cast.world));
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('Stopped by SIGTERM') });
    ledger.expectClean({ typeChanges: 0, hetznerWrites: 0 });
  }));

test.each([
  { moment: 'shutdown', typeChanges: 0 },
  { moment: 'apply', typeChanges: 1 },
])('a stop once the $moment is asked for ends with the server on and in service', ({ moment, typeChanges }) =>
  tellWithLedger(async (cast, ledger) => {
    const run = cast.operator.start(resize(WORKER)).at(moment, () => run.stop());
    expect(await run.ended).toMatchObject({ exit: 1 });
    ledger.expectClean({ typeChanges });
    await expectRerunFinishes(cast, ledger);
  }),
);
