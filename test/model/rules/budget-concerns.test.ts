import { describe, expect, test } from 'vitest';
import type { Details } from '../../../model/kube/details.js';
import type { DrainScope } from '../../../model/kube/eviction.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { drainConcerns } from '../../../model/rules/drain.js';
import * as make from '../../support/kube-objects.js';

const { budget, ownedBy, pod, verdicts, view, workload } = make;
const drainA = (parts: Partial<ClusterView>, scope?: DrainScope) => drainConcerns(view(parts), 'a', scope);
const tied = { spec: { nodeSelector: { [make.HOSTNAME]: 'a' } } };
const web = (...nodes: string[]) => nodes.map((node, index) => pod(`web-${index}`, node));
const SYNC_FAILED = { conditions: [{ type: 'DisruptionAllowed', status: 'False', reason: 'SyncFailed' }] };

const HOLDS = [
  ['budget-never-allows', web('a', 'b'), { maxUnavailable: 0 }],
  ['budget-used-up', [pod('web-0', 'a'), pod('web-1', 'b', { status: make.CRASHING })], { maxUnavailable: 1 }],
  ['budget-cannot-refill', [pod('web-0', 'a', tied), pod('web-1', 'a', tied)], { maxUnavailable: 1 }],
] as const;

describe.each(HOLDS)('a budget that would be %s', (rule, pods, spec) => {
  test('is refused, with a way on', () => {
    expect(drainA({ pods, budgets: [budget('web', spec)] })).toMatchObject([
      { rule, severity: 'refusal', risk: 'operator-budget' },
    ]);
  });

  test.each([
    ['a controller', ownedBy('CephCluster', 'rook'), 'the operator of CephCluster rook'],
    ['any owner', { ownerReferences: [{ kind: 'Kafka', name: 'events' }] }, 'the operator of Kafka events'],
    ["Zalando's labels", { labels: { application: 'spilo' } }, "Zalando's Postgres operator"],
  ])('only warns if it has %s, and no edit of it is advised', (_, metadata, operator) => {
    expect(drainA({ pods, budgets: [budget('web', spec, { metadata })] })).toMatchObject([
      {
        rule: 'budget-of-operator',
        severity: 'warning',
        remedy: `The drain ends only if ${operator} opens the budget within timeouts.drain.`,
      },
    ]);
  });
});

test('two budgets over one pod are a refusal that --accept cannot lift', () => {
  const budgets = [budget('web', {}), budget('all', { selector: {} })];
  expect(drainA({ pods: web('a'), budgets }).map(({ rule, risk }) => [rule, risk])).toEqual([
    ['two-budgets', undefined],
  ]);
});

test("a budget over a Job's pods only warns", () => {
  const pods = [pod('web-0', 'a', { metadata: ownedBy('Job', 'web') })];
  const budgets = [budget('web', { maxUnavailable: 0 }, { status: SYNC_FAILED })];
  expect(verdicts(drainA({ pods, budgets }))).toEqual(['warning budget-of-jobs']);
});

describe('a budget of the leader', () => {
  const ledger = (label: Record<string, string>, nodes = ['a', 'b', 'c'], metadata = {}) => ({
    pods: nodes.map((node, index) =>
      pod(`db-${index}`, node, { metadata: { labels: { app: 'db', ...(index ? {} : label) } } }),
    ),
    budgets: [budget('db', { minAvailable: 1, selector: { matchLabels: { app: 'db', ...label } } }, { metadata })],
  });

  test.each([
    ['role', 'leader'],
    ['spilo-role', 'master'],
    ['vault-active', 'true'],
    ['example.com/state', 'primary'],
  ])('is known by %s=%s', (key, value) => {
    expect(drainA(ledger({ [key]: value }))).toMatchObject([
      {
        rule: 'budget-of-leader',
        severity: 'refusal',
        risk: 'operator-budget',
        message: `Budget app/db protects the leader (${key}=${value}), which must move from app/db-0 to another node before a can drain.`,
        remedy: expect.stringContaining('--before-drain'),
      },
    ]);
  });

  test('only warns if a hook may move it, or an operator', () => {
    const role = { role: 'leader' };
    expect(verdicts(drainA(ledger(role), { hasDrainHook: true }))).toEqual(['warning budget-of-leader']);
    expect(drainA(ledger(role, ['a', 'b'], { labels: { application: 'spilo' } }))).toMatchObject([
      { severity: 'warning', remedy: expect.stringContaining('moves the leader') },
    ]);
  });

  test.each([
    ['a pod by its name', ledger({ 'statefulset.kubernetes.io/pod-name': 'db-0' })],
    ['a follower', ledger({ role: 'replica' })],
    ['a leader with no replica', ledger({ role: 'leader' }, ['a'])],
  ])('is not one over %s, which neither a hook nor a replica frees', (_, parts) => {
    expect(drainA(parts, { hasDrainHook: true })).toMatchObject([
      {
        rule: 'budget-never-allows',
        severity: 'refusal',
        remedy: expect.stringMatching(/^Give the budget minAvailable: 0\./),
      },
    ]);
  });
});

describe('a one-replica Deployment', () => {
  const lone = (spec: object, podSpec = {}, deploymentSpec = {}) => ({
    pods: [pod('web-0', 'a', { metadata: ownedBy('ReplicaSet', 'web-abc'), ...podSpec })],
    workloads: [
      workload('Deployment', 'web', 1, { spec: deploymentSpec }),
      workload('ReplicaSet', 'web-abc', 1, { metadata: ownedBy('Deployment', 'web') }),
    ],
    budgets: [budget('web', spec)],
    details: { autoscalers: [] } as unknown as Details,
  });

  test.each([{ minAvailable: 1 }, { minAvailable: '50%' }])(
    'under %j is told of --surge-pods, which frees it',
    (spec) => {
      expect(drainA(lone(spec))).toMatchObject([
        { remedy: expect.stringMatching(/^Add --surge-pods, add 1 replica, or give/) },
      ]);
      expect(drainA(lone(spec), { surgePods: true })).toEqual([]);
    },
  );

  test.each([
    ['maxUnavailable 0', lone({ maxUnavailable: 0 })],
    ['minAvailable 100%', lone({ minAvailable: '100%' })],
    ['no other node', lone({ minAvailable: 1 }, tied)],
    ['the strategy Recreate', lone({ minAvailable: 1 }, {}, { strategy: { type: 'Recreate' } })],
  ])('with %s is not told of --surge-pods, which would not free it', (_, parts) => {
    expect(drainA(parts)[0]?.remedy).not.toContain('--surge-pods');
    expect(verdicts(drainA(parts, { surgePods: true }))).toEqual(['refusal budget-never-allows']);
  });
});

describe('each remedy frees the budget that it is given for', () => {
  const crashing = (name: string, node: string) => pod(name, node, { status: make.CRASHING });
  const bare = pod('web-0', 'a', { metadata: { ownerReferences: [] } });
  const three = web('a', 'b', 'c');

  test.each([
    [{ maxUnavailable: 0 }, three, 'Give the budget maxUnavailable: 1'],
    [{ maxUnavailable: '0%' }, three, 'Give the budget maxUnavailable: 1'],
    [{ minAvailable: '100%' }, three, 'Give the budget minAvailable: 2'],
    [{ minAvailable: '99%' }, three, 'Give the budget minAvailable: 2'],
    [{ minAvailable: '80%' }, three, 'Add 2 replicas, or give the budget minAvailable: 2'],
    [{ minAvailable: 3 }, three, 'Add 1 replica, or give the budget minAvailable: 2'],
    [{ minAvailable: 5 }, three, 'Add 3 replicas, or give the budget minAvailable: 2'],
    [{ minAvailable: 2 }, [pod('web-0', 'a', tied), pod('web-1', 'a', tied)], 'Give the budget minAvailable: 0'],
    [
      { maxUnavailable: 0 },
      [pod('web-0', 'a', tied), ...web('a', 'a', 'b').slice(1)],
      'Give the budget maxUnavailable: 2',
    ],
    [{ maxUnavailable: 0 }, [pod('web-0', 'a'), crashing('web-1', 'b')], 'Give the budget maxUnavailable: 2'],
    [{ minAvailable: 1 }, [crashing('web-0', 'a')], 'Give the budget unhealthyPodEvictionPolicy: AlwaysAllow'],
    [{ maxUnavailable: 1 }, [bare], 'Give the budget minAvailable: 0 in place of maxUnavailable'],
    [{ maxUnavailable: 1, broken: true }, three, 'Give the budget minAvailable: 2 in place of maxUnavailable'],
    [{ minAvailable: '10%', broken: true }, three, 'Give the budget minAvailable: 2'],
    [HOLDS[1][2], HOLDS[1][1], 'Get those pods ready, or give the budget maxUnavailable: 2'],
    [HOLDS[2][2], HOLDS[2][1], 'Give those pods another node to run on, or give the budget maxUnavailable: 2'],
  ])('%j, case %#', (spec, pods, expected) => {
    /** Kubernetes can always count for a `minAvailable` that is a plain number. */
    const concernsWith = (spec: Record<string, unknown>, pods: ClusterView['pods']) => {
      const status = spec.broken && typeof spec.minAvailable !== 'number' ? SYNC_FAILED : {};
      return drainA({ pods, budgets: [budget('web', spec, { status })] }).filter(({ rule }) => rule.includes('budget'));
    };
    const remedy = concernsWith(spec, pods)[0]!.remedy!.replace(/\. If .*/, '');
    expect(remedy).toBe(expected);

    for (const way of remedy.split(/, (?:or )?/)) {
      const fields = [...way.matchAll(/(\w+): (\w+)/g)].map(([, key, value]) => [
        key,
        isNaN(+value!) ? value : +value!,
      ]);
      const dropped = way.includes('in place of') ? { maxUnavailable: undefined } : {};
      const added = Array.from({ length: Number(/add (\d)/i.exec(way)?.[1] ?? 0) }, (_, index) =>
        pod(`web-n${index}`, 'b'),
      );
      const mended = way.includes('those pods')
        ? pods.map(({ metadata, spec }) => pod(metadata.name, spec.nodeName))
        : pods;
      expect(concernsWith({ ...spec, ...dropped, ...Object.fromEntries(fields) }, [...mended, ...added]), way).toEqual(
        [],
      );
    }
  });
});
