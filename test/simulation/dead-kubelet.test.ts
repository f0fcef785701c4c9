import { expect, test } from 'vitest';
import { done, IN_SERVICE, NEXT_WORKER, nodeNow, resize, tell, WORKER } from './support.js';

const SILENT = expect.stringContaining(`the kubelet of ${NEXT_WORKER} does not answer`);

test('no node is cordoned beside a kubelet that has just died, and whose Node still says Ready', () =>
  tell({}, async (cast) => {
    await cast.meddle('stop-k3s', NEXT_WORKER);
    expect(await cast.operator.run(resize(WORKER))).toMatchObject({ exit: 1, message: SILENT });
    expect(done(cast, 'cordon')).toEqual([]);
  }));

test.each(['step:drain', 'step:shut down'])('a node is given back if another kubelet dies at %s', (moment) =>
  tell({}, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at(moment, () => void cast.meddle('stop-k3s', NEXT_WORKER));
    expect(await run.ended).toMatchObject({ exit: 1 });
    expect(done(cast, 'shutdown')).toEqual([]);
    expect(nodeNow(cast, WORKER)).toMatchObject(IN_SERVICE);
  }),
);

test('a kubelet that did not answer is believed once its lease moves', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at('step:cordon', async () => {
      await cast.meddle('stop-k3s', NEXT_WORKER);
      await cast.sleep(5000);
      cast.world.host(NEXT_WORKER).k3s.start();
    });
    expect(await run.ended).toMatchObject({ exit: 0 });
    expect(nodeNow(cast, WORKER)).toMatchObject({ ...IN_SERVICE, type: 'cax21' });
  }));
