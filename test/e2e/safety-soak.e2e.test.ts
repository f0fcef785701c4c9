// The pause between two nodes is there for trouble that shows late.
import { expect, test } from 'vitest';
import { runUntilFirstNodeIsHealthy } from '../support/held-run.js';
import { expectCleanLedger, type Lab } from '../support/lab.js';
import { create, deployment, PATIENTLY, podSpec } from '../support/manifests.js';
import { expectAtRest, expectExit } from '../support/resize.js';
import { askForCax21, labForTest, setTimeouts, sightings } from '../support/situations.js';

const [FIRST, SECOND] = ['lab-worker-1', 'lab-worker-2'];
// The hook lets the first node's pods settle, so that a short limit for the health gate runs out only after the pause.
const PODS_READY = "kubectl wait pods -A -l 'app!=shop' --for=condition=Ready --timeout=2s";
const SETTLED = `until test "$K3S_RESCALE_NODE" != ${FIRST} || ${PODS_READY}; do sleep 0.2; done`;
const APPLY = ['apply', FIRST, SECOND, '--yes', '--soak', '1s', '--after-uncordon', SETTLED];

const untilShopHas = (lab: Lab, ready: string) =>
  expect
    .poll(() => lab.kubectl(['get', 'deployment', 'shop', '-o=jsonpath={.status.readyReplicas}']), PATIENTLY)
    .toBe(ready);

test('a workload that degraded during the pause keeps every rerun from the next node, until it is mended', async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 3 });
  const bePatient = setTimeouts(lab, { health: '10s' });
  await create(lab, [deployment('shop', podSpec('lab-worker-0'))]);
  await untilShopHas(lab, '1');
  askForCax21(lab, 'worker');

  const run = await runUntilFirstNodeIsHealthy(lab, APPLY);
  await lab.kubectl(['annotate', 'pods', '--all', 'lab.k3s-rescale/behaviour=never-ready']);
  await untilShopHas(lab, '');
  run.release();
  expect(expectExit(await run.finished, 1).stderr).toContain('default/shop');
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, cordons: 1 });

  // A refusal must not use up what was found, and it is not kept in one checkout only.
  for (const checkout of [lab, lab.secondCheckout()]) {
    const rerun = await checkout.cli(APPLY);
    expect(await sightings(lab, 'cordon')).toEqual([`cordon ${FIRST}`]);
    expect(expectExit(rerun, 1).stderr).toMatch(/\[soak-failed\][^]*default\/shop/);
  }

  bePatient();
  await lab.kubectl(['annotate', 'pods', '--all', 'lab.k3s-rescale/behaviour-']);
  await untilShopHas(lab, '1');
  expectExit(await lab.cli(APPLY), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 2 });
  await expectAtRest(lab);
});

test('a kubelet that died during the pause stops the run, though its Node still says Ready', async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 3 }, { boot: '15s', health: '10s' });
  askForCax21(lab, 'worker');

  const run = await runUntilFirstNodeIsHealthy(lab, APPLY);
  expectExit(await lab.ssh(FIRST, 'systemctl stop k3s-agent'), 0);
  run.release();
  const result = await run.finished;

  expect(await sightings(lab, 'cordon')).toEqual([`cordon ${FIRST}`]);
  expect(expectExit(result, 1).stderr).toContain(FIRST);
  expect((await lab.ledger()).summary).toMatchObject({ typeChanges: 1, hardPowerCuts: 0, serversOff: [] });
});
