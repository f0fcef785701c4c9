// replace, retire and scale for workers, on our own stack. The tests share one lab, and each goes on from the one before.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { firstLookAfter, killAt } from '../support/held-run.js';
import { type Lab, startLab } from '../support/lab.js';
import {
  create,
  createKinds,
  deployment,
  LONGHORN_KINDS,
  longhornVolume,
  podSpec,
  podsSettled,
  remove,
} from '../support/manifests.js';
import { editYaml, expectExit, nodeOf, query } from '../support/resize.js';
import { setTimeouts } from '../support/situations.js';
import { DELETING, expectTurnover, expectWhole, refused } from '../support/turnover.js';

const [W0, W1, W2, W3, W4, W5] = [0, 1, 2, 3, 4, 5].map((key) => `lab-worker-nbg1-${key}`) as [string, ...string[]];
const TO_X86 = ['replace', W0, '--to', 'cx33', ...DELETING];
let lab: Lab;

beforeAll(async () => void (lab = await startLab()));
afterAll(() => lab?.down());

const clusterFile = () => readFileSync(join(lab.dir, 'cluster.yaml'), 'utf8');
const onFirstWorker = {
  affinity: {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [
        {
          weight: 100,
          preference: { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [W0, W3] }] },
        },
      ],
    },
  },
};

test('a local-path volume that no pod mounts refuses the deletion, and so does each other loss', async () => {
  const nodeAffinity = {
    required: {
      nodeSelectorTerms: [{ matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [W0] }] }],
    },
  };
  const spec = {
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    hostPath: { path: '/var/lib/rancher/k3s/storage/pvc-1' },
    nodeAffinity,
  };
  const objects = [
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'pvc-1' }, spec },
    deployment('pinned', podSpec(W0)),
  ];
  await create(lab, objects);
  await podsSettled(lab, 1);
  await lab.stock('cx33', 'sold-out');
  const plan = await query(lab, ['replace', W0, '--to', 'cx33', '--dry-run'], 1);
  expect(plan.needsConsent.sort()).toEqual(['delete-server', 'lose-local-data', 'out-of-stock', 'strand-pods']);
  expect(plan.nodes).toMatchObject([{ node: W0, work: 'replace', successor: W3, after: { type: 'cx33' } }]);
  expect(await refused(lab, ['retire', W0, ...DELETING])).toContain(
    'holds data that would be deleted with it: volume pvc-1',
  );
  await expectTurnover(lab, { cordons: 0, hetznerWrites: 0 });
  // The lab runs no controller that would take it off.
  await lab.kubectl(['patch', 'pv', 'pvc-1', '-p={"metadata":{"finalizers":null}}']);
  await remove(lab, objects);
  await podsSettled(lab, 0);
});

test('a type that is listed and cannot be had leaves everything as it was', async () => {
  const before = clusterFile();
  await lab.stock('cx33', 'listed-available');
  const { stderr } = expectExit(await lab.cli(TO_X86), 1);
  expect(stderr).toContain(`${W0} is in service as cax11, and no server was created.`);
  expect(clusterFile()).toBe(before);
  expect((await nodeOf(lab, W0)).metadata.annotations).not.toHaveProperty('k3s-rescale/in-progress');
  await expectTurnover(lab, { cordons: 0 });
  await lab.stock('cx33', 'available');
});

test('an image for Arm alone stops the run before the drain, one that only claims to fit after it, and abort deletes the new server', async () => {
  const app = (image: string) => [deployment('app', podSpec(undefined, image, onFirstWorker))];
  await create(lab, app('only-arm64'));
  await podsSettled(lab, 1);
  expect(expectExit(await lab.cli(TO_X86), 1).stderr).toMatch(/only-arm64 of default\/app-\S+ is built for arm64 only/);
  const { summary } = await lab.ledger();
  expect(Object.keys(summary.cordonedMsByNode)).toEqual([W3]);

  await remove(lab, app(''));
  await podsSettled(lab, 0);
  await create(lab, app('mislabelled-arm64'));
  await podsSettled(lab, 1);
  const undo = setTimeouts(lab, { health: '8s' });
  expect(expectExit(await lab.cli(TO_X86), 1).stderr).toMatch(
    /"moved pods are Ready" did not pass[^]*is in service as cax11/,
  );
  undo();
  await lab.kubectl(['rollout', 'status', 'deployment/app']);

  expectExit(await lab.cli(['abort', W0, '--yes']), 0);
  await expectTurnover(lab, {
    serversCreated: 1,
    serversDeleted: 1,
    minServingWorkers: 3,
    maxNodesOut: expect.any(Number),
  });
  expect(Object.keys(await expectWhole(lab))).toContain(W0);
  await remove(lab, app(''));
  await podsSettled(lab, 0);
});

test('a node whose Longhorn replica has not moved is neither drained nor deleted', async () => {
  await createKinds(lab, LONGHORN_KINDS);
  const storageNode = {
    apiVersion: 'longhorn.io/v1beta2',
    kind: 'Node',
    metadata: { name: W2 },
    spec: { allowScheduling: true },
  };
  const objects = [...longhornVolume('data', W2!), storageNode];
  await create(lab, objects);
  const specNow = async () => JSON.parse(await lab.kubectl(['get', 'nodes.longhorn.io', W2!, '-o=json'])).spec;
  const { stderr } = expectExit(await lab.cli(['retire', W2!, '--drain-timeout', '2s', ...DELETING]), 1);
  expect(stderr).toMatch(/"Longhorn replicas moved" did not pass.*a replica of data/);
  expect(await specNow()).toEqual({ allowScheduling: true, evictionRequested: false });
  await expectTurnover(lab, { evictions: 0, cordons: 1 });
  await remove(lab, objects);
});

test('a pool goes to x86, though the run is killed after a shutdown, with its labels and with Postgres ready throughout', async () => {
  await lab.kubectl(['label', 'node', W1!, 'team=shop']);
  await lab.kubectl(['taint', 'node', W1!, 'slow=disk:PreferNoSchedule']);
  const volumes = async () => (await lab.hetzner('/volumes')).volumes.map(({ id }: { id: number }) => id);
  const before = await volumes();
  const args = ['replace', 'worker-nbg1', '--to', 'cx33', ...DELETING];
  await killAt(lab, args, firstLookAfter('shut down'));
  expect(expectExit(await lab.cli(args), 0).stdout).toContain('Done: 3 nodes replaced, and verified.');

  await expectTurnover(lab, {
    serversCreated: 3,
    serversDeleted: 3,
    minServingWorkers: 3,
    shutdownsWithoutExclusion: 0,
  });
  expect(await expectWhole(lab)).toEqual({
    'lab-control-plane-0': 'cax11',
    [W3!]: 'cx33',
    [W4!]: 'cx33',
    [W5!]: 'cx33',
  });
  expect(await volumes()).toEqual(before);
  const { metadata, spec } = await nodeOf(lab, W4!);
  expect([metadata.labels.team, spec.taints]).toEqual([
    'shop',
    [{ key: 'slow', value: 'disk', effect: 'PreferNoSchedule' }],
  ]);
  expect(expectExit(await lab.cli(['report']), 0).stdout).toContain(`replaced by ${W5!}`);
});

test('apply refuses a plan that adds and removes, and scale carries it out with the addition first', async () => {
  editYaml(lab, 'cluster.yaml', { 'pools.worker-nbg1.nodes': { '3': {}, '4': {}, '6': {} } });
  expect(await refused(lab, ['apply', W3!, '--to', 'cx43', '--yes'])).toContain('"k3s-rescale scale"');
  expectExit(await lab.cli(['scale', ...DELETING]), 0);
  await expectTurnover(lab, {
    serversCreated: 1,
    serversDeleted: 1,
    minServingWorkers: 3,
    nodes: ['lab-control-plane-0', W3!, W4!, 'lab-worker-nbg1-6'],
  });
});
