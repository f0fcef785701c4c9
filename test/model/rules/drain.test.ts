import { describe, expect, test } from 'vitest';
import { pendingSwitchovers } from '../../../model/rules/switchovers.js';
import { awaitedByDrain, drainBlockers, drainConcerns } from '../../../model/rules/drain.js';
import { claimSchema, type Details } from '../../../model/kube/details.js';
import { evictablePods } from '../../../model/kube/eviction.js';
import { nameOf } from '../../../model/kube/objects.js';
import { REPLICAS } from '../../../model/addons/longhorn.js';
import { type ClusterView, objectsOf } from '../../../model/kube/view.js';
import * as make from '../../support/kube-objects.js';

const { budget, database, longhorn, messages, node, ownedBy, pod, verdicts, view } = make;
const drainA = (parts: Partial<ClusterView>) => drainConcerns(view(parts), 'a');
const bare = { metadata: { ownerReferences: [] } };
const tied = { spec: { nodeSelector: { [make.HOSTNAME]: 'a' } } };

describe('what a drain evicts', () => {
  test('not the pods of DaemonSets, static or finished pods, or those of other nodes', () => {
    const pods = [
      pod('web-1', 'a'),
      pod('web-2', 'a', { metadata: make.GOING }),
      pod('web-3', 'b'),
      pod('agent-1', 'a', { metadata: ownedBy('DaemonSet', 'agent') }),
      pod('static-a', 'a', { metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' } } }),
      pod('job-1', 'a', { status: { phase: 'Succeeded' } }),
    ];
    expect(evictablePods(pods, 'a').map(nameOf)).toEqual(['app/web-1', 'app/web-2']);
  });

  test('only pods that match the selector', () => {
    const pods = [pod('web-1', 'a'), pod('debug-1', 'a', bare)];
    expect(evictablePods(pods, 'a', { podSelector: 'app!=debug' }).map(nameOf)).toEqual(['app/web-1']);
    expect(drainConcerns(view({ pods }), 'a', { podSelector: 'app!=debug' })).toEqual([]);
  });

  test('a bare pod needs consent, unless it has finished; emptyDir is a note', () => {
    const concerns = drainA({
      pods: [
        pod('debug-1', 'a', bare),
        pod('debug-2', 'a', { ...bare, status: { phase: 'Failed' } }),
        pod('cache-1', 'a', { spec: { volumes: [{ name: 'tmp', emptyDir: { medium: 'Memory' } }] } }),
      ],
    });
    expect(concerns).toMatchObject([
      {
        severity: 'refusal',
        risk: 'delete-bare-pods',
        message: 'No controller would recreate app/debug-1 after the drain of a.',
      },
      { severity: 'note', message: 'The drain of a deletes the emptyDir data of app/cache-1.' },
    ]);
  });

  test('a pod that keeps a deleted claim alive is refused, because its eviction would complete the deletion', () => {
    const claims = [{ name: 'doomed', ...make.GOING }, { name: 'kept' }].map((metadata) =>
      claimSchema.parse({ metadata: { namespace: 'app', ...metadata }, spec: {} }),
    );
    const drainWith = (nodeName: string, claim: string) =>
      drainA({
        pods: [pod('db-0', nodeName, { spec: make.mounting(claim) })],
        details: { claims } as unknown as Details,
      });
    expect(drainWith('a', 'doomed')).toMatchObject([
      {
        rule: 'claim-being-deleted',
        severity: 'refusal',
        message: expect.stringContaining('app/doomed (pod app/db-0)'),
      },
    ]);
    expect([...drainWith('a', 'kept'), ...drainWith('b', 'doomed')]).toEqual([]);
  });
});

describe('budgets', () => {
  const pods = [pod('web-1', 'a'), pod('web-2', 'b'), pod('web-3', 'c')];

  test.each([
    { minAvailable: 2 },
    { minAvailable: '66%' },
    { maxUnavailable: 1 },
    { maxUnavailable: '1%' },
    {},
    { minAvailable: 3, selector: null },
  ])('%j lets one of three pods go', (spec) => expect(drainA({ pods, budgets: [budget('web', spec)] })).toEqual([]));

  test.each([
    { minAvailable: 3 },
    { minAvailable: '67%' },
    { maxUnavailable: 0 },
    { maxUnavailable: '0%' },
    { minAvailable: 3, selector: {} },
  ])('%j never lets one of three pods go', (spec) =>
    expect(drainA({ pods, budgets: [budget('web', spec)] })).toMatchObject([
      { severity: 'refusal', message: 'Budget app/web can never allow app/web-1 to leave a: it needs 3 of 3 ready.' },
    ]),
  );

  test('a budget of another namespace, or over pods of other nodes or pending ones, is no concern', () => {
    const zero = { maxUnavailable: 0 };
    expect(drainA({ pods, budgets: [budget('web', zero, { metadata: { namespace: 'other' } })] })).toEqual([]);
    expect(drainA({ pods: pods.slice(1), budgets: [budget('web', zero)] })).toEqual([]);
    expect(
      drainA({ pods: [pod('web-1', 'a', { status: { phase: 'Pending' } })], budgets: [budget('web', zero)] }),
    ).toEqual([]);
  });

  test('one that Kubernetes cannot evaluate never allows an eviction', () => {
    const status = { conditions: [{ type: 'DisruptionAllowed', status: 'False', reason: 'SyncFailed' }] };
    expect(verdicts(drainA({ pods, budgets: [budget('web', { maxUnavailable: 1 }, { status })] }))).toEqual([
      'refusal budget-never-allows',
    ]);
  });

  test.each([
    ['crashes', make.CRASHING, 'refusal'],
    ['has no node', make.UNSCHEDULABLE, 'refusal'],
    ['is starting', make.UNREADY, 'warning'],
  ])('used up by a pod that %s', (_, status, severity) => {
    const concerns = drainA({
      pods: [pod('web-1', 'a'), pod('web-2', 'b', { status })],
      budgets: [budget('web', { minAvailable: 1 })],
    });
    expect(concerns).toMatchObject([
      { severity, rule: 'budget-used-up', message: expect.stringContaining('app/web-2') },
    ]);
  });

  test('an unready pod may go while the budget is met, or if its policy says so', () => {
    const crashing = pod('web-1', 'a', { status: make.CRASHING });
    const budgets = [budget('web', { minAvailable: 1 })];
    expect(drainA({ pods: [crashing, pod('web-2', 'b')], budgets })).toEqual([]);
    expect(verdicts(drainA({ pods: [crashing], budgets }))).toEqual(['refusal budget-never-allows']);
    expect(
      drainA({
        pods: [crashing],
        budgets: [budget('web', { minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' })],
      }),
    ).toEqual([]);
  });

  test.each([
    ['both can move', {}, {}, []],
    ['one cannot move', tied, {}, ['warning budget-cannot-refill']],
    ['neither can move', tied, tied, ['refusal budget-cannot-refill']],
  ])('two pods under maxUnavailable 1, where %s', (_, first, second, expected) => {
    const pods = [pod('web-1', 'a', first), pod('web-2', 'a', second)];
    expect(verdicts(drainA({ pods, budgets: [budget('web', { maxUnavailable: 1 })] }))).toEqual(expected);
  });

  test('one pod that cannot move is within maxUnavailable 1', () => {
    expect(
      drainA({ pods: [pod('web-1', 'a', tied), pod('web-2', 'b')], budgets: [budget('web', { maxUnavailable: 1 })] }),
    ).toEqual([]);
  });

  test('a pod under two budgets is refused, however loose they are', () => {
    const budgets = [budget('web', { minAvailable: 0 }), budget('all', { minAvailable: 0, selector: {} })];
    expect(messages(drainA({ pods, budgets }))).toEqual([
      'Budgets app/web and app/all cover app/web-1, and Kubernetes never evicts a pod that has more than one budget.',
    ]);
  });
});

describe('CloudNativePG', () => {
  test.each([
    ['the primary of two', database(['a', 'b']), ['note database-switchover']],
    ['the primary of three', database(['a', 'b', 'c']), ['note database-switchover']],
    ['a replica of two', database(['b', 'a']), []],
    ['a replica of three', database(['b', 'a', 'c']), []],
    ['both instances, on cloud volumes', database(['a', 'a']), ['note database-switchover']],
    ['the unready replica', database(['b', 'a'], { unready: [2] }), []],
    ['no instance of a single-instance database', database(['b']), []],
    ['a single instance', database(['a']), ['refusal single-instance-database']],
    ['a single instance with no budget', { ...database(['a']), budgets: [] }, ['warning single-instance-database']],
    ['a primary with no budget', { ...database(['a', 'b']), budgets: [] }, ['warning database-unguarded']],
    ['the last ready instance', database(['a', 'b'], { unready: [2] }), ['refusal last-ready-instance']],
    [
      'the primary while one of three is down',
      database(['a', 'b', 'c'], { unready: [3] }),
      ['refusal switchover-impossible'],
    ],
    [
      'both instances, on local volumes',
      { ...database(['a', 'a']), volumes: [make.volume('pg-2', [make.HOSTNAME, 'a'])] },
      ['refusal switchover-impossible'],
    ],
    [
      'the primary, with the replica on a cordoned node',
      { ...database(['a', 'b']), nodes: [node('a'), node('b', { spec: { unschedulable: true } })] },
      ['refusal switchover-impossible'],
    ],
  ])('a node with %s', (_, parts, expected) => {
    expect(verdicts(drainA(parts))).toEqual(expected);
  });

  test('a switchover is pending from the cordon until the new primary has taken over', () => {
    const pending = (parts: Partial<ClusterView>) => pendingSwitchovers(view(parts), 'a');
    expect(pending(database(['a', 'b']))).toEqual(['database app/pg still has its primary pg-1 on a']);
    expect(pending(database(['a', 'b'], { status: { targetPrimary: 'pg-2' } }))).toEqual([
      'database app/pg is switching over from pg-1 to pg-2',
    ]);
    expect(pending(database(['a', 'b'], { status: { currentPrimary: 'pg-2', targetPrimary: 'pg-2' } }))).toEqual([]);
  });

  test('none is pending where none can happen before the drain', () => {
    for (const nodes of [['a'], ['a', 'a'], ['a', 'a', 'b'], ['b', 'c']])
      expect(pendingSwitchovers(view(database(nodes)), 'a')).toEqual([]);
  });
});

describe('Longhorn', () => {
  const labels = { app: 'manager', 'longhorn.io/component': 'instance-manager' };
  const manager = {
    pods: [pod('manager-1', 'a', { metadata: { labels } })],
    budgets: [budget('manager', { minAvailable: 1 })],
  };

  test.each([
    ['a second replica', longhorn(['a', 'b']), []],
    ['the only replica elsewhere', longhorn(['b']), []],
    ['the default policy', longhorn(['a']), ['refusal']],
    ['a second replica on a node that is gone', longhorn(['a', 'gone']), ['refusal']],
    ['always-allow', longhorn(['a'], {}, 'always-allow'), ['warning']],
    ['block-for-eviction', longhorn(['a'], {}, 'block-for-eviction'), ['warning']],
    ['a replica that the drain stops', longhorn(['a'], {}, 'allow-if-replica-is-stopped'), ['warning']],
    [
      'a replica in use from elsewhere',
      longhorn(['a'], { currentNodeID: 'b' }, 'allow-if-replica-is-stopped'),
      ['refusal'],
    ],
  ])('with %s', (_, parts, severities) => {
    expect(verdicts(drainA({ ...manager, ...parts }))).toEqual(
      severities.map((severity) => `${severity} longhorn-last-replica`),
    );
  });

  test('a failed replica is no second replica', () => {
    const parts = longhorn(['a', 'b']);
    objectsOf(view(parts), REPLICAS)[1]!.spec.failedAt = '2026-02-01T00:00:00Z';
    expect(verdicts(drainA(parts))).toEqual(['refusal longhorn-last-replica']);
  });
});

test('a drain that hangs is explained by budget and pod', () => {
  const { pods, ...parts } = database(['a', 'b'], { unready: [2] });
  const others = [pod('slow-1', 'a', { metadata: make.GOING }), pod('web-1', 'a')];
  expect(drainBlockers(view({ ...parts, pods: [...pods, ...others] }), 'a')).toEqual([
    'budget app/pg-primary allows no disruption (1 of 1 ready) and holds app/pg-1',
    'still terminating: app/slow-1',
    'not yet evicted: app/web-1',
  ]);
  expect(drainBlockers(view({ ...parts, pods }), 'c')).toEqual([]);
});

test("a drain that hangs is explained by an eviction that the budget still counts against the pod's successor", () => {
  const pods = [pod('queue-0', 'a'), pod('queue-1', 'b')];
  const status = { disruptionsAllowed: 0, expectedPods: 2, disruptedPods: { 'queue-1': '2026-01-01T00:00:00Z' } };
  const budgets = [make.budget('queue', { selector: {}, maxUnavailable: 1 }, { status })];
  expect(drainBlockers(view({ pods, budgets }), 'a')).toEqual([
    'budget app/queue allows no disruption (2 of 2 ready, but Kubernetes counts app/queue-1 as evicted for up to two minutes) and holds app/queue-0',
  ]);
});

test('a drain that hangs is explained by webhook, finalizer and detach error', () => {
  const pods = [
    pod('web-1', 'a'),
    pod('slow-1', 'a', { metadata: { ...make.GOING, finalizers: ['example.com/flush'] } }),
  ];
  const attachments = ['a', 'b'].map((name) =>
    make.attachment(name, name, { detachError: { message: 'it is locked' } }),
  );
  const denials = new Map(
    pods.map((pod) => [nameOf(pod), 'admission webhook "mover" denied the request: later\u001b']),
  );
  expect(drainBlockers(view({ pods, attachments }), 'a', {}, denials)).toEqual([
    'app/web-1 could not be evicted: admission webhook "mover" denied the request: later\\u001b',
    'still terminating: app/slow-1 (held by finalizer example.com/flush)',
    'volume pv-a does not detach: it is locked',
  ]);
});

test('a drain waits for the pods that its budgets lack, and for no others', () => {
  const unready = { status: make.UNREADY };
  const pods = [pod('web-1', 'a'), pod('web-2', 'b', unready), pod('other-1', 'b', unready)];
  const workloads = ['web', 'other'].map((name) => make.workload('StatefulSet', name, 2));
  expect(awaitedByDrain(view({ pods, workloads, budgets: [budget('web', { minAvailable: 1 })] }), 'a')).toEqual({
    pods: [pods[1]],
    workloads: [workloads[0]],
  });
});
