// Control planes come and go on the lab's real etcd.
import { expect, test } from 'vitest';
import { firstLookAfter, killAt } from '../support/held-run.js';
import { type Lab, startOwnLab } from '../support/lab.js';
import { editYaml, expectExit } from '../support/resize.js';
import { DELETING, expectTurnover, expectWhole, refused } from '../support/turnover.js';

const controlPlanes = (...keys: number[]) => keys.map((key) => `lab-control-plane-${key}`);
const MANIFESTS = '/var/lib/rancher/k3s/server/manifests';
const rulesIn = (output: string) => [...output.matchAll(/REFUSED \[(\S+)\]/g)].map(([, rule]) => rule);
const membersNow = async (lab: Lab) => (await lab.ledger()).summary.etcdMembers;

test('one control plane becomes three, and all three are replaced', async () => {
  const lab = await startOwnLab({ workers: 2 });
  const [first] = controlPlanes(0) as [string];
  expect(rulesIn(await refused(lab, ['retire', first, ...DELETING]))).toEqual(['last-member']);

  // Adding a pool of another type while the first is set to zero would found a new cluster.
  const undo = editYaml(lab, 'cluster.yaml', {
    'pools.control-plane.count': 0,
    'pools.bigger': { role: 'control-plane', serverType: 'cax21', count: 3 },
  });
  expect(rulesIn(await refused(lab, ['scale', ...DELETING]))).toEqual(['type-and-count', 'founds-cluster']);
  undo();

  expectExit(await lab.cli(['scale', 'control-plane', '3', '--yes']), 0);
  await expectTurnover(lab, { serversCreated: 2, cordons: 0, etcdMembers: controlPlanes(0, 1, 2) });

  // The first server, once removed from etcd, must not start again as a cluster of its own.
  await killAt(lab, ['replace', first, '--to', 'cx23', ...DELETING], firstLookAfter('remove the etcd member'));
  await lab.ssh(first, 'systemctl restart k3s');
  expect((await lab.ssh(first, 'systemctl is-active k3s')).stdout).toMatch(/^(inactive|failed)/);
  expect(await membersNow(lab)).toEqual(controlPlanes(1, 2, 3));
  expect(await refused(lab, ['abort', first, '--yes'])).toContain('has been removed, so it cannot come back');

  // The successor of the first server must join the cluster, and not come up empty.
  expectExit(await lab.cli(['replace', 'control-plane', '--to', 'cx23', ...DELETING]), 0);
  const last = controlPlanes(3, 4, 5);
  await expectTurnover(lab, { serversCreated: 3, serversDeleted: 3, etcdMembers: last, apiDowntimeMs: 0 });
  expect(await expectWhole(lab)).toMatchObject(Object.fromEntries(last.map((name) => [name, 'cx23'])));
  expect((await lab.ssh(last[0]!, `ls ${MANIFESTS}`)).stdout).toContain('hetzner.yaml');

  // A member whose Node is gone would cost the quorum at the next removal.
  await lab.kubectl(['annotate', 'node', last[2]!, 'etcd.k3s.cattle.io/removed-node-name=by-hand']);
  await lab.kubectl(['delete', 'node', last[2]!]);
  expect(rulesIn(await refused(lab, ['retire', last[1]!, ...DELETING]))).toContain('etcd-members');
  await expectTurnover(lab, { etcdMembers: last, cordons: 0, hetznerWrites: 0 });
});

test('in a count, servers are recreated under their names, and two members become one', async () => {
  const lab = await startOwnLab({ layout: 'hcl', controlPlanes: 2, workers: 2 });
  const flags = ['--to', 'cx23', '--write', ...DELETING];
  // Index 0 has cluster-init, and would found an empty cluster.
  expect(rulesIn(await refused(lab, ['replace', 'control_plane/0', ...flags]))).toEqual(['founds-cluster']);
  expect(await refused(lab, ['retire', 'worker/0', '--write', ...DELETING])).toContain('can only drop its last server');
  expect(await refused(lab, ['scale', 'worker', '3', '--yes'])).toMatch(/Add --write[^]*worker_count = 3/);

  // A server with an old member's name cannot join while that member is listed.
  expectExit(await lab.cli(['replace', 'control_plane/1', 'worker/0', ...flags]), 0);
  await expectTurnover(lab, {
    serversCreated: 4,
    serversDeleted: 4,
    minServingWorkers: 2,
    etcdMembers: controlPlanes(0, 1),
  });

  // The second of two servers must leave etcd before it is stopped, or the quorum is lost.
  expectExit(await lab.cli(['scale', 'control_plane', '1', '--write', ...DELETING]), 0);
  await expectTurnover(lab, { serversDeleted: 1, etcdMembers: controlPlanes(0) });
  expect(await expectWhole(lab)).toEqual({
    'lab-control-plane-0': 'cax11',
    'lab-worker-0': 'cx23',
    'lab-worker-1': 'cax11',
  });
});

test("kube-hetzner's agents are replaced, and its control planes are refused", async () => {
  const lab = await startOwnLab({ layout: 'kube-hetzner', workers: 2 });
  const flags = ['--to', 'cx33', '--write', ...DELETING];
  expect(await refused(lab, ['replace', 'control-plane-nbg1', ...flags])).toContain('forbids an even number');
  expectExit(await lab.cli(['replace', 'worker-nbg1', ...flags]), 0);
  await expectTurnover(lab, { serversCreated: 2, serversDeleted: 2, minServingWorkers: 2 });
  const workers = Object.entries(await expectWhole(lab)).filter(([name]) => name.includes('worker'));
  expect(workers.map(([, type]) => type)).toEqual(['cx33', 'cx33']);
});
