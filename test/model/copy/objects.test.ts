import { expect, test } from 'vitest';
import type { RawObjects } from '../../../model/copy/allowed.js';
import { LARGEST_COPY, requireCopiable } from '../../../model/copy/copy.js';
import { copyNodes, copyObjects } from '../../../model/copy/objects.js';
import { rawObjects, viewOfRaw } from '../../support/raw-objects.js';

const READY = {
  phase: 'Running',
  conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: '2026-01-01T00:00:09Z' }],
};
const named = (name: string, more: object = {}) => ({ name, namespace: 'app', ...more });
const ownedBy = (kind: string, name: string) => ({
  ownerReferences: [{ apiVersion: 'apps/v1', kind, name, controller: true }],
});
const pod = (name: string, metadata: object = {}, status: object = READY, spec: object = {}) => ({
  metadata: named(name, metadata),
  spec: { nodeName: 'a', containers: [{ name: 'main' }], ...spec },
  status,
});
const template = { spec: { containers: [{ name: 'main' }] } };

function copied(some: Partial<RawObjects>, kind: string) {
  const raw = rawObjects(some);
  return JSON.parse(JSON.stringify(copyObjects(raw, viewOfRaw(raw)).filter((object) => object.kind === kind)));
}

test('a pod is copied with its state and its time to start, unless it has finished or is going', () => {
  const crashing = {
    phase: 'Running',
    containerStatuses: [{ name: 'main', state: { waiting: { reason: 'CrashLoopBackOff' } } }],
  };
  const Pod = [
    pod('slow', {}, { ...READY, startTime: '2026-01-01T00:00:00Z' }),
    pod('quick', {}, { ...READY, startTime: '2026-01-01T00:00:08Z' }),
    pod('crashing', {}, crashing),
    pod('unready', {}, { phase: 'Running' }),
    pod('pulling', {}, { phase: 'Pending' }),
    pod('done', {}, { phase: 'Succeeded' }),
    pod('going', { deletionTimestamp: '2026-01-01T00:00:00Z' }),
  ];
  expect(copied({ Pod }, 'Pod').map(({ observed }: { observed: object }) => Object.values(observed).join(' '))).toEqual(
    ['ready 9', 'ready 0', 'crash-loop 0', 'not-ready 0', 'waiting 0'],
  );
});

test('a pod loses what the API server would refuse to create it with', () => {
  const labelSelector = { matchExpressions: [{ key: 'hash', operator: 'In', values: ['1'] }] };
  const topologySpreadConstraints = [{ labelSelector, matchLabelKeys: ['hash', 'open'] }].map((rule) => ({
    ...{ maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'DoNotSchedule', ...rule },
  }));
  const Pod = [
    pod('one', {}, READY, { priorityClassName: 'deleted', topologySpreadConstraints }),
    pod('two', {}, READY, { priorityClassName: 'system-node-critical' }),
  ];
  const [one, two] = copied({ Pod, PriorityClass: [{ metadata: { name: 'system-node-critical' } }] }, 'Pod');
  expect(one.spec.topologySpreadConstraints[0].matchLabelKeys).toEqual(['open']);
  expect([one.spec.priorityClassName, two.spec.priorityClassName]).toEqual([undefined, 'system-node-critical']);

  const labels = { team: 'a', 'pod-security.kubernetes.io/enforce': 'restricted' };
  expect(copied({ Namespace: [{ metadata: { name: 'app', labels } }] }, 'Namespace')[0].metadata.labels).toEqual({
    team: 'a',
  });
});

test('a host port that a pod opens on two addresses is copied once, because the addresses are not', () => {
  const on = (hostIP: string, protocol = 'TCP') => ({ containerPort: 53, hostPort: 53, hostIP, protocol });
  const containers = [
    { name: 'main', ports: [on('0.0.0.0'), on('::'), on('::', 'UDP'), { containerPort: 80 }] },
    { name: 'other', ports: [on('10.0.0.1'), { containerPort: 81 }] },
  ];
  const [{ spec }] = copied({ Pod: [pod('dns', {}, READY, { containers })] }, 'Pod');
  expect(spec.containers).toMatchObject([
    { ports: [{ hostPort: 53, protocol: 'TCP' }, { hostPort: 53, protocol: 'UDP' }, { containerPort: 80 }] },
    { ports: [{ containerPort: 81 }] },
  ]);
});

test('a Job is copied only while it runs, with the pods and retries that it has left', () => {
  const Job = ['busy', 'over'].map((name) => ({
    ...{ metadata: named(name), spec: { template, parallelism: 5, backoffLimit: 3 }, status: { failed: 2 } },
  }));
  expect(copied({ Job, Pod: [pod('busy-1', ownedBy('Job', 'busy'))] }, 'Job')).toMatchObject([
    { metadata: { name: 'busy' }, spec: { parallelism: 1, backoffLimit: 1 } },
  ]);
});

test('a Deployment that Flux manages gets an owner, so that --surge-pods leaves it alone in the copy too', () => {
  const [deployment] = copied(
    {
      Deployment: [
        { metadata: named('web', { managedFields: [{ manager: 'kustomize-controller' }] }), spec: { template } },
      ],
      ReplicaSet: [{ metadata: named('web-1', ownedBy('Deployment', 'web')), spec: { template } }],
      Pod: [pod('web-1-a', ownedBy('ReplicaSet', 'web-1'))],
    },
    'Deployment',
  );
  expect(deployment.metadata.ownerReferences).toMatchObject([{ kind: 'Controller', controller: true }]);
});

test("Longhorn's instance manager stays on its node, and only the budget that Longhorn lifts is left out", () => {
  const [manager, web] = [{ 'longhorn.io/component': 'instance-manager' }, { app: 'web' }];
  const some = {
    Pod: [pod('manager', { labels: manager }), pod('web', { labels: web })],
    PodDisruptionBudget: Object.entries({ manager, web, unused: { app: 'none' } }).map(([name, matchLabels]) => ({
      ...{ metadata: named(name), spec: { minAvailable: 1, selector: { matchLabels } } },
    })),
  };
  expect(copied(some, 'Pod')[0].observed.staysOnNode).toBe(true);
  expect(copied(some, 'PodDisruptionBudget')).toMatchObject([
    { metadata: { name: 'web' } },
    { metadata: { name: 'unused' } },
  ]);
});

test("a node keeps its cordon and the operator's taints, but not those that follow from its state", () => {
  const taints = ['gpu', 'node.kubernetes.io/unschedulable'].map((key) => ({ key, effect: 'NoSchedule' }));
  const Node = [{ metadata: { name: 'a' }, spec: { unschedulable: true, taints, providerID: 'hcloud://7' } }];
  expect(copyNodes(rawObjects({ Node }))).toMatchObject([
    { cordoned: true, hasCloudController: true, taints: [{ key: 'gpu' }] },
  ]);
});

test.each([
  ['nodes', 'more than 60 nodes'],
  ['pods', 'more than 2000 pods'],
  ['controlPlanes', 'more than 5 control planes'],
] as const)('one past the most %s is refused', (what, message) => {
  requireCopiable(LARGEST_COPY);
  expect(() => requireCopiable({ ...LARGEST_COPY, [what]: LARGEST_COPY[what] + 1 })).toThrow(message);
});
