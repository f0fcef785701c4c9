// A run dies with a server off, and somebody deletes the Node, and the marker with it.
import { expect, test } from 'vitest';
import { firstLookAfter, killAt } from '../support/held-run.js';
import { expectCleanLedger } from '../support/lab.js';
import { expectAtRest, expectEmptyPlan, expectExit, nodeOf, query } from '../support/resize.js';
import { askForCax21, labForTest, sightings } from '../support/situations.js';

const NODE = 'lab-worker-2';

async function labWithDeletedNode() {
  const lab = await labForTest({ layout: 'hcl', workers: 3 });
  askForCax21(lab, 'worker');
  await killAt(lab, ['apply', NODE, '--yes'], firstLookAfter('shut down'));
  await lab.kubectl(['delete', 'node', NODE]);
  expect((await lab.ledger()).summary).toMatchObject({ serversOff: [NODE], typeChanges: 0 });
  return lab;
}

test('status still shows the node as half finished, and abort brings it back', async () => {
  const lab = await labWithDeletedNode();
  const colleague = lab.secondCheckout();
  const { drift } = await query(colleague, ['status'], 1);
  expect(drift).toContainEqual(expect.objectContaining({ node: NODE, kind: 'half-finished' }));
  expect(await lab.kubectl(['get', 'configmap', 'k3s-rescale-journal', '-n=kube-system', '-o=json'])).toContain(NODE);

  expectExit(await colleague.cli(['abort', NODE, '--yes']), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0 });
  expect((await nodeOf(lab, NODE)).status.conditions).toContainEqual(
    expect.objectContaining({ type: 'Ready', status: 'True' }),
  );
  await expectAtRest(lab);
  // The resizes are still pending, which is drift of another kind.
  expect((await query(colleague, ['status'], 1)).drift).not.toContainEqual(
    expect.objectContaining({ kind: 'half-finished' }),
  );
});

test('a rerun brings the node back before it takes another out', async () => {
  const lab = await labWithDeletedNode();
  const rerun = await lab.secondCheckout().cli(['apply', '--yes']);

  expect((await sightings(lab, 'power-off', 'booted')).slice(0, 2)).toEqual([`power-off ${NODE}`, `booted ${NODE}`]);
  expectExit(rerun, 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 3, maxNodesOut: 1 });
  await expectAtRest(lab);
  await expectEmptyPlan(lab);
});
