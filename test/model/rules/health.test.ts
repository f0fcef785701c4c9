import { describe, expect, test } from 'vitest';
import { baselineSchema } from '../../../model/kube/baseline.js';
import { healthBaseline } from '../../../model/rules/take-baseline.js';
import { diskRoomProblems } from '../../../model/kube/disk-room.js';
import { healthProblems } from '../../../model/rules/health.js';
import { statsSummarySchema } from '../../../model/kube/objects.js';
import { initialHealthConcerns } from '../../../model/rules/initial-health.js';
import type { ClusterView } from '../../../model/kube/view.js';
import * as make from '../../support/kube-objects.js';

const { CRASHING, database, LATER, longhorn, node, ownedBy, pod, server, UNREADY, verdicts, view, workload } = make;
type Parts = Partial<ClusterView>;

/** The baseline goes through JSON, as it does on its way through the annotation. */
function problems(before: Parts, now: Parts, required?: string[]) {
  const cluster = (parts: Parts) => view({ pods: [pod('dns-1', 'c')], ...parts });
  const baseline = baselineSchema.parse(JSON.parse(JSON.stringify(healthBaseline(cluster(before)))));
  return healthProblems(cluster(now), baseline, required);
}

/** Deployment `web`, with a pod of each given status on node a. */
function web(replicas: number, statuses: object[], extra = {}) {
  return {
    workloads: [
      workload('Deployment', 'web', replicas, extra),
      workload('ReplicaSet', 'web-7f', replicas, { metadata: ownedBy('Deployment', 'web') }),
    ],
    pods: statuses.map((status, index) =>
      pod(`web-${index}`, 'a', { status, metadata: ownedBy('ReplicaSet', 'web-7f') }),
    ),
  };
}

test('an empty view is never healthy', () => {
  expect(problems({}, { nodes: [] })).toEqual(['Kubernetes lists no nodes']);
  expect(problems({}, { pods: [] })).toEqual(['Kubernetes lists no pods and no workloads']);
});

describe('nodes', () => {
  const withA = (conditions: Record<string, string>) => ({ nodes: [server('a', conditions), node('c')] });

  test.each([
    [{ Ready: 'Unknown' }, 'node a is not Ready'],
    [{ DiskPressure: 'True' }, 'node a has DiskPressure'],
    [{ EtcdIsVoter: 'False' }, 'node a is not a voting etcd member'],
  ])('%j blocks only if it is new', (conditions, problem) => {
    expect(problems(withA({ EtcdIsVoter: 'True' }), withA(conditions))).toEqual([problem]);
    expect(problems(withA(conditions), withA(conditions))).toEqual([]);
  });

  test('autoscaled ones may come and go, and managed ones may not', () => {
    const conditions = { Ready: 'False' };
    const taints = [{ key: 'ToBeDeletedByClusterAutoscaler', effect: 'NoSchedule' }];
    const nodes = [
      node('b', { conditions, spec: { taints } }),
      node('c'),
      node('new', { conditions, metadata: LATER }),
    ];
    expect(problems({}, { nodes })).toEqual([]);
    expect(problems({}, { nodes }, ['a', 'b'])).toEqual(['node a is gone', 'node b is not Ready']);
  });
});

describe('workloads', () => {
  const healthy = web(2, [{}, {}]);

  test('must have as many ready pods as before', () => {
    expect(problems(healthy, healthy)).toEqual([]);
    expect(problems(healthy, web(2, [{}, CRASHING]))).toEqual([
      'Deployment app/web has 1 of 2 pods ready: app/web-1 (CrashLoopBackOff)',
    ]);
    expect(problems(web(1, [{}]), web(1, []))).toEqual(['Deployment app/web has 0 of 1 pods ready']);
  });

  test('a pod that is terminating, or whose node is down, is not ready whatever it says', () => {
    const workloads = [workload('StatefulSet', 'db', 1)];
    const before = { workloads, pods: [pod('db-0', 'a')] };
    expect(problems(before, { workloads, pods: [pod('db-0', 'a', { metadata: make.GOING })] })).toHaveLength(1);
    expect(problems(before, { ...before, nodes: [node('b')] })).toHaveLength(1);
  });

  test('a controller that lags blocks, unless it always did', () => {
    const lagging = web(2, [{}, {}], { metadata: { generation: 2 } });
    expect(problems(healthy, lagging)).toEqual([
      'Deployment app/web has a change that its controller has not seen yet',
    ]);
    expect(problems(lagging, lagging)).toEqual([]);
  });

  test.each([
    ['crash-looped already', web(2, [{}, CRASHING]), web(2, [CRASHING, {}])],
    ['was Pending already', web(1, [make.UNSCHEDULABLE]), web(1, [make.UNSCHEDULABLE])],
    ['was deleted', healthy, {}],
    ['was scaled down', healthy, web(1, [{}])],
    ['was scaled up', healthy, web(3, [{}, {}, make.UNSCHEDULABLE])],
    ['was scaled up from nothing', web(0, []), web(1, [CRASHING])],
    ['is new', {}, web(1, [CRASHING], { metadata: LATER })],
  ])('one that %s does not block', (_, before, now) => {
    expect(problems(before, now)).toEqual([]);
  });

  test('a crash loop is seen through at a moment when it looks ready, and old crashes are not one', () => {
    const crashedAt = (minute: string) => ({
      containerStatuses: [
        {
          name: 'main',
          restartCount: 7,
          lastState: { terminated: { startedAt: `2026-03-01T${minute}:00Z`, finishedAt: `2026-03-01T${minute}:20Z` } },
        },
      ],
    });
    expect(problems(web(1, [crashedAt('11:56')]), web(1, [CRASHING]))).toEqual([]);
    expect(problems(web(1, [crashedAt('09:00')]), web(1, [CRASHING]))).toHaveLength(1);
  });

  test("a ReplicaSet with no Deployment, such as a Rollout's, counts by itself", () => {
    const workloads = [workload('ReplicaSet', 'web-7f', 2, { metadata: ownedBy('Rollout', 'web') })];
    expect(problems({ ...healthy, workloads }, { ...web(2, [{}]), workloads })).toEqual([
      'ReplicaSet app/web-7f has 1 of 2 pods ready',
    ]);
  });
});

describe('DaemonSets', () => {
  const agent = (statuses: Record<string, object>, desired = Object.keys(statuses).length) => ({
    workloads: [workload('DaemonSet', 'agent', desired)],
    pods: Object.entries(statuses).map(([name, status]) =>
      pod(`agent-${name}`, name, { status, metadata: ownedBy('DaemonSet', 'agent') }),
    ),
  });

  test('are judged node by node', () => {
    expect(problems(agent({ a: {}, b: CRASHING }), agent({ a: {}, b: CRASHING }))).toEqual([]);
    expect(problems(agent({ a: {}, b: CRASHING }), agent({ a: UNREADY, b: {} }))).toEqual([
      'DaemonSet app/agent is not ready on a: app/agent-a (not ready)',
    ]);
  });

  test('a missing pod blocks, also beside one that was always broken', () => {
    expect(problems(agent({ a: {}, b: CRASHING }), agent({ b: CRASHING }, 2))).toEqual([
      'DaemonSet app/agent lacks 1 pod',
    ]);
    expect(problems(agent({ b: {} }, 2), agent({ b: {} }, 2))).toEqual([]);
  });

  test('a pod that starts on a new node does not block', () => {
    const nodes = [node('a'), node('new', { metadata: LATER })];
    expect(problems(agent({ a: {} }), { ...agent({ a: {}, new: UNREADY }), nodes })).toEqual([]);
  });
});

describe('CloudNativePG', () => {
  const healthy = database(['a', 'b']);
  const degraded = database(['a', 'b'], { unready: [2] });

  test.each([
    ['a replica is unready', degraded, 'has 1 of 2 instances ready: app/pg-2 (not ready)'],
    ['its status is stale', { ...healthy, pods: healthy.pods.slice(0, 1) }, 'has 1 of 2 instances ready'],
    [
      'the operator does not count a pod yet',
      database(['a', 'b'], { status: { readyInstances: undefined } }),
      'has 0 of 2 instances ready',
    ],
    [
      'it switches over',
      database(['a', 'b'], { status: { targetPrimary: 'pg-2' } }),
      'is switching over from pg-1 to pg-2',
    ],
    [
      'it has not settled',
      database(['a', 'b'], { status: { phase: 'Applying configuration' } }),
      'says "Applying configuration"',
    ],
  ])('blocks while %s', (_, now, problem) => {
    expect(problems(healthy, now)).toEqual([`database app/pg ${problem}`]);
  });

  test('passes when no worse than before, also after someone added an instance', () => {
    expect(problems(healthy, healthy)).toEqual([]);
    expect(problems(degraded, degraded)).toEqual([]);
    expect(
      problems(healthy, database(['a', 'b'], { instances: 3, status: { phase: 'Creating a new replica' } })),
    ).toEqual([]);
  });

  test('needs a ready primary even if it was degraded', () => {
    expect(problems(degraded, database(['a', 'b'], { unready: [1] }))).toEqual([
      'database app/pg has no ready primary',
    ]);
  });
});

test('a Longhorn volume may be no worse than before, and a detached one is fine', () => {
  const is = (robustness: string, state = 'attached') => longhorn(['a', 'b'], { robustness, state });
  expect(problems(is('healthy'), is('degraded'))).toEqual(['Longhorn volume vol is degraded']);
  expect(problems(is('degraded'), is('faulted', 'detached'))).toEqual(['Longhorn volume vol is faulted']);
  expect(problems(is('degraded'), is('degraded'))).toEqual([]);
  expect(problems(is('healthy'), is('unknown', 'detached'))).toEqual([]);
});

test('the baseline of 100 nodes and 5,000 pods takes under half of what annotations may hold', () => {
  const nodes = Array.from({ length: 100 }, (_, index) => node(`worker-${index}`));
  const name = (index: number) => `a-service-with-a-name-${index}`;
  const workloads = Array.from({ length: 2500 }, (_, index) => workload('StatefulSet', name(index), 2));
  const pods = Array.from({ length: 5000 }, (_, index) =>
    pod(`${name(index >> 1)}-${index % 2}`, `worker-${index % 100}`),
  );
  const cluster = view({ nodes, workloads, pods });
  const baseline = healthBaseline(cluster);
  expect(JSON.stringify(baseline).length).toBeLessThan(128 * 1024);
  expect(healthProblems(cluster, baseline)).toEqual([]);
});

describe('at the start', () => {
  const down = { conditions: { Ready: 'Unknown' } };

  test('the node in hand is not described', () => {
    const cluster = view({ nodes: [node('a'), node('b', { ...down, spec: { unschedulable: true } })] });
    expect(verdicts(initialHealthConcerns(cluster, { drains: true }))).toEqual(['note foreign-cordon']);
    expect(initialHealthConcerns(cluster, { drains: true, resumed: 'b' })).toEqual([]);
  });

  test('an untidy cluster is only described', () => {
    const { pods, custom } = database(['a', 'b'], { unready: [2] });
    const cluster = view({
      nodes: [
        node('a', { conditions: { DiskPressure: 'True' } }),
        node('b', { spec: { unschedulable: true } }),
        node('stray', down),
      ],
      pods: [...pods, pod('bad-1', 'a', { status: CRASHING }), pod('job-1', 'a', { status: { phase: 'Failed' } })],
      attachments: [make.attachment('gone', 'a')],
      custom: { ...custom, ...longhorn(['a'], { robustness: 'degraded' }).custom },
    });
    const concerns = initialHealthConcerns(cluster, { drains: true });
    expect(verdicts(concerns)).toEqual([
      ...['warning node-pressure', 'warning database-degraded', 'warning longhorn-degraded'],
      ...['note foreign-cordon', 'note untidy-pods', 'note orphaned-attachments'],
    ]);
    expect(concerns[4]?.message).toContain(': app/pg-2 (not ready), app/bad-1 (CrashLoopBackOff).');
    expect(initialHealthConcerns(cluster, { drains: false })).toEqual(concerns.slice(0, -1));
  });
});

test('a node that takes the load needs a gibibyte above the eviction threshold, and must say so itself', () => {
  const summary = (nodeName: string, free?: number) =>
    statsSummarySchema.parse({
      node: { nodeName, fs: { availableBytes: free && free * 2 ** 30, capacityBytes: 40 * 2 ** 30 } },
    });
  expect(diskRoomProblems([summary('a', 3), summary('b', 2.5), summary('c')])).toEqual([
    'b has 2.5 GiB of disk free, and needs 3 GiB to take more pods without evicting any',
    'c has not reported its free disk yet',
  ]);
});
