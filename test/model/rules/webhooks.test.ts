import { expect, test } from 'vitest';
import { type Details, namespaceSchema, webhooksSchema } from '../../../model/kube/details.js';
import type { DrainScope } from '../../../model/kube/eviction.js';
import { serviceSchema } from '../../../model/kube/objects.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { drainConcerns } from '../../../model/rules/drain.js';
import * as make from '../../support/kube-objects.js';

const { budget, ownedBy, pod, verdicts, workload } = make;
const on = (resource: string, operation = 'CREATE', more = {}) => ({
  rules: [{ apiGroups: [''], operations: [operation], resources: [resource], ...more }],
});
const without = (key: string, value: string) => ({ matchExpressions: [{ key, operator: 'NotIn', values: [value] }] });
const shop = pod('shop-0', 'a', { metadata: { namespace: 'shop' } });
const namespaces = [{ name: 'app', labels: { policy: 'off' } }, { name: 'shop' }].map((metadata) =>
  namespaceSchema.parse({ metadata }),
);

/** Each key of `webhooks` is an app that serves one, by default for every new pod. */
function drainA(webhooks: Record<string, object>, parts: Partial<ClusterView> = {}, scope?: DrainScope, details = {}) {
  const apps = Object.keys(webhooks);
  const configuration = webhooksSchema.parse({
    metadata: { name: 'policy' },
    webhooks: apps.map((name) => ({
      name: `${name}.example`,
      clientConfig: { service: { namespace: 'app', name } },
      ...on('pods'),
      ...webhooks[name],
    })),
  });
  const view = make.view({
    pods: [...apps.map((app) => pod(`${app}-0`, 'a')), shop],
    services: apps.map((app) =>
      serviceSchema.parse({ metadata: { namespace: 'app', name: app }, spec: { selector: { app } } }),
    ),
    details: { namespaces, autoscalers: [], validatingWebhooks: [configuration], ...details } as unknown as Details,
    ...parts,
  });
  return drainConcerns(view, 'a', scope);
}

const DEADLOCK = ['refusal webhook-deadlock'];
const INTERRUPTED = ['warning webhook-interrupted'];

test('a webhook that its own replacement needs is refused, by name', () => {
  expect(drainA({ guard: {} })).toEqual([
    {
      rule: 'webhook-deadlock',
      severity: 'refusal',
      risk: 'webhook-deadlock',
      message:
        'Webhook guard.example fails closed and is served only by app/guard-0 on a, whose replacement cannot be created once the drain has evicted it.',
      remedy: 'Run another replica of it on another node, or set its failurePolicy to Ignore during the resize.',
    },
  ]);
});

test.each([
  ['everything', on('*', '*', { apiGroups: ['*'] }), DEADLOCK],
  ['pods/*', on('pods/*'), DEADLOCK],
  ['its own namespace by a label', { namespaceSelector: { matchLabels: { policy: 'off' } } }, DEADLOCK],
  ['pods under a condition', { matchConditions: [{ name: 'not-ours' }] }, ['warning webhook-deadlock']],
  ['other namespaces by name', { namespaceSelector: without('kubernetes.io/metadata.name', 'app') }, INTERRUPTED],
  ['other namespaces by a label', { namespaceSelector: without('policy', 'off') }, INTERRUPTED],
  ['other pods', { objectSelector: without('app', 'guard') }, INTERRUPTED],
  ['evictions', on('pods/eviction'), INTERRUPTED],
  ['Nodes', on('nodes', 'UPDATE'), INTERRUPTED],
  ['pods, failing open', { failurePolicy: 'Ignore' }, []],
  ['updates of pods', on('pods', 'UPDATE'), []],
  ['pods that do not exist', { objectSelector: { matchLabels: { inject: 'yes' } } }, []],
  ['what is created for the whole cluster', on('*', 'CREATE', { scope: 'Cluster' }), []],
  ["cert-manager's resources", on('*/*', '*', { apiGroups: ['cert-manager.io'] }), []],
])('a webhook for %s', (_, guard, expected) => {
  expect(verdicts(drainA({ guard }))).toEqual(expected);
});

test('without the namespaces, only a selector by name is certain', () => {
  const unread = (namespaceSelector: object) =>
    verdicts(drainA({ guard: { namespaceSelector } }, {}, {}, { namespaces: undefined }));
  expect(unread(without('policy', 'off'))).toEqual(['warning webhook-deadlock']);
  expect(unread({ matchLabels: { 'kubernetes.io/metadata.name': 'app' } })).toEqual(DEADLOCK);
});

test('two webhooks that each exempt their own pods are stuck on each other, unless one of them can come back', () => {
  const sparing = (app: string) => ({ objectSelector: without('app', app) });
  expect(verdicts(drainA({ guard: sparing('guard'), mesh: sparing('mesh') }))).toEqual([...DEADLOCK, ...DEADLOCK]);
  const mesh = { namespaceSelector: without('policy', 'off') };
  expect(verdicts(drainA({ guard: sparing('guard'), mesh }))).toEqual([...INTERRUPTED, ...INTERRUPTED]);
});

test.each([
  ['a ready replica elsewhere', { pods: [pod('guard-0', 'a'), pod('guard-1', 'b')] }, []],
  ['an unready one', { pods: [pod('guard-0', 'a'), pod('guard-1', 'b', { status: make.UNREADY })] }, DEADLOCK],
  ['both replicas here', { pods: [pod('guard-0', 'a'), pod('guard-1', 'a')] }, DEADLOCK],
  [
    'both here, under a budget that keeps one',
    { pods: [pod('guard-0', 'a'), pod('guard-1', 'a')], budgets: [budget('guard', { minAvailable: 1 })] },
    [],
  ],
  ['a budget that keeps none', { budgets: [budget('guard', { maxUnavailable: 1 })] }, DEADLOCK],
  [
    'a pod that is not evicted',
    { pods: [pod('guard-0', 'a', { metadata: ownedBy('DaemonSet', 'guard') }), shop] },
    INTERRUPTED,
  ],
])('a webhook that fails closed is judged by its pods: %s', (_, parts, expected) => {
  expect(verdicts(drainA({ guard: {} }, parts))).toEqual(expected);
});

test('--surge-pods is offered where it gives the webhook a second pod, and lifts the refusal', () => {
  const parts = {
    pods: [pod('guard-0', 'a', { metadata: ownedBy('ReplicaSet', 'guard-abc') })],
    workloads: [
      workload('Deployment', 'guard', 1),
      workload('ReplicaSet', 'guard-abc', 1, { metadata: ownedBy('Deployment', 'guard') }),
    ],
  };
  expect(drainA({ guard: {} }, parts)[0]?.remedy).toMatch(/^Add --surge-pods/);
  expect(drainA({ guard: {} }, parts, { surgePods: true })).toEqual([]);
  expect(verdicts(drainA({ guard: {} }, {}, { surgePods: true }))).toEqual(DEADLOCK);
});
