// A cordon does not keep off pods that tolerate it, and their budget counts all the same.
import { expect, test } from 'vitest';
import { expectCleanLedger, type Lab } from '../support/lab.js';
import { budget, create, deployment, PATIENTLY, podSpec } from '../support/manifests.js';
import { expectAtRest, expectExit } from '../support/resize.js';
import { askForCax21, labForTest, sightings } from '../support/situations.js';

const [FIRST, SECOND] = ['lab-worker-0', 'lab-worker-1'];
const tolerations = [{ key: 'node.kubernetes.io/unschedulable', operator: 'Exists' }];
const preference = { matchExpressions: [{ key: 'favourite', operator: 'Exists' }] };
const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } };

/** Two replicas, of which one must stay. They could run anywhere, and go to the node with the label `favourite`. */
async function deployPair(lab: Lab, node: string) {
  await lab.kubectl(['label', 'node', node, 'favourite=yes']);
  const spec = podSpec(undefined, 'nginx', { tolerations, affinity });
  await create(lab, [deployment('pair', spec, 2), budget('pair', { minAvailable: 1 })]);
  const allowed = () => lab.kubectl(['get', 'pdb', 'pair', '-o=jsonpath={.status.disruptionsAllowed}']);
  await expect.poll(allowed, PATIENTLY).toBe('1');
  expect(await lab.kubectl(['get', 'pods', '-o=jsonpath={..nodeName}'])).toBe(`${node} ${node}`);
}

test("pods that tolerate the cordon are evicted from the node that an earlier node's drain moved them to", async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 2 });
  // The hook makes the other worker the favourite, whichever is being drained.
  const hook = `kubectl label node ${FIRST} ${SECOND} favourite=yes --overwrite && kubectl label node "$K3S_RESCALE_NODE" favourite-`;
  await deployPair(lab, FIRST);
  askForCax21(lab, 'worker');

  const result = await lab.cli(['apply', '--yes', '--before-drain', hook]);

  const ledger = await lab.ledger();
  expect(ledger.events.flatMap((event) => (event.type === 'power-off' ? event.pods : []))).toEqual([]);
  expectExit(result, 0);
  const evictedFrom = ledger.events.flatMap((event) =>
    event.type === 'pod-evicted' && event.pod.startsWith('default/pair-') ? event.node : [],
  );
  expect(evictedFrom).toEqual([FIRST, FIRST, SECOND, SECOND]);
  expectCleanLedger(ledger, { typeChanges: 2 });
  await expectAtRest(lab);
});

test('a node is given back, and not shut down, if the pods that came back to it would break their budget', async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 2 }, { drain: '20s', answer: '10s' });
  await deployPair(lab, SECOND);
  askForCax21(lab, 'worker');

  const result = await lab.cli(['apply', SECOND, '--yes']);

  expect(await sightings(lab, 'power-button', 'power-off')).toEqual([]);
  expect(expectExit(result, 1).output).toContain('default/pair');
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, hetznerWrites: 0 });
  await expectAtRest(lab);
});
