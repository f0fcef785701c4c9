import { expect, test } from 'vitest';
import { readStatus } from '../../runbooks/queries/status/status.js';
import { simulatedSession } from '../support/simulated-session.js';
import { expectAtRest, openLedger } from './ledger.js';
import { MINUTE, NEXT_WORKER, resize, tell, WORKER } from './support.js';

test('a server left off is started, and a stale label is corrected without a cordon', () =>
  tell({}, async (cast) => {
    const { world, operator } = cast;
    const drift = async () =>
      (await readStatus(simulatedSession(cast.operator).session)).drift.map(({ node, kind }) => `${node} ${kind}`);
    expect(await operator.run(resize(WORKER))).toMatchObject({ exit: 0 });
    await cast.meddle('stop-server', NEXT_WORKER);
    await cast.sleep(MINUTE / 3);
    const labels = { 'node.kubernetes.io/instance-type': 'cax11', 'beta.kubernetes.io/instance-type': 'cax11' };
    world.nodes.annotate(world.stage.agent('person'), world.nodes.get(WORKER)!, { labels });
    expect(await drift()).toEqual([`${WORKER} label-lags`, `${NEXT_WORKER} server-off`]);

    const ledger = openLedger(cast);
    expect(await operator.run({ name: 'apply' })).toMatchObject({ exit: 0 });
    ledger.expectClean({ typeChanges: 0, cordons: 1, hetznerWrites: 1 });
    expect(await operator.run({ name: 'status' })).toMatchObject({ status: { isClean: true } });
    expectAtRest(cast);
  }));
