import { beforeEach, describe, expect, test } from 'vitest';
import { holdMaintenance, maintenanceAtWork, releaseMaintenance } from '../../../runbooks/exclusion/maintenance.js';
import { MemoryCluster } from '../../support/memory-cluster.js';
import { TestClock } from '../../support/ports.js';

const LOCK = 'weave.works/kured-node-lock';
const LABEL = 'plan.upgrade.cattle.io/agent';
let api: MemoryCluster;

beforeEach(() => {
  api = new MemoryCluster();
  putNode('a', { [LABEL]: 'hash' });
  putNode('b', {});
});

function putNode(name: string, labels: Record<string, string>, unschedulable = false) {
  const annotations = api.objects.get(`nodes/${name}`)?.metadata.annotations ?? {};
  api.put('nodes', {
    metadata: { name, labels, annotations },
    spec: { unschedulable },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  });
}

function putKured(lock?: object, container: object = {}) {
  const annotations = {
    ...api.objects.get('daemonsets/reboots')?.metadata.annotations,
    ...(lock && { [LOCK]: JSON.stringify(lock, null, 1) }),
  };
  const containers = [{ image: 'ghcr.io/kubereboot/kured:1.17.1', ...container }];
  api.put('daemonsets', {
    metadata: { name: 'reboots', namespace: 'ops', labels: {}, annotations },
    spec: { template: { spec: { containers } } },
  });
}

const putPlan = (name: string, applying?: string[]) =>
  api.put('plans', { metadata: { name, namespace: 'system-upgrade' }, status: { applying } });
const kuredLock = (key = LOCK) =>
  JSON.parse(api.objects.get('daemonsets/reboots')?.metadata.annotations?.[key] ?? 'null');
const labelsOf = (name: string) => api.objects.get(`nodes/${name}`)?.metadata.labels;
const everything = () =>
  [...api.objects.values()].map(({ metadata: { labels, annotations } }) => ({ labels, annotations }));
const access = () => ({ kubernetes: api, clock: new TestClock() });
const hold = () => holdMaintenance(access());
const release = () => releaseMaintenance(access());
const EXPIRED = { nodeID: 'a', created: '2020-01-01T00:00:00Z', TTL: 1e9 };

test('with neither installed, each costs one read', async () => {
  expect(await hold()).toEqual([]);
  await release();
  expect(api.calls).toEqual(['read', 'read']);
});

test.each([
  ['no lock', undefined, {}],
  ['a manual lock', { nodeID: 'manual' }, {}],
  ['an expired lock', EXPIRED, {}],
  ['an empty multiple lock', { maxOwners: 2, locks: null }, {}],
  ['a manual lock that a concurrent kured ignores', { nodeID: 'manual' }, { args: ['--concurrency=2'] }],
])('from %s, a second hold changes nothing and the release restores every letter', async (_, lock, container) => {
  putKured(lock, container);
  putPlan('agent');
  const before = everything();
  expect(await hold()).toEqual([]);
  api.calls.length = 0;
  await hold();
  expect(api.calls).not.toContain('patch');
  await release();
  expect(everything()).toEqual(before);
});

describe('kured', () => {
  test('is held in a name that no node can have, with no expiry', async () => {
    putKured();
    await hold();
    expect(kuredLock()).toMatchObject({ nodeID: 'k3s-rescale/hold', TTL: 0 });
  });

  test.each([
    { command: ['kured', '--concurrency=3'] },
    { args: ['--concurrency', '3'] },
    { env: [{ name: 'KURED_CONCURRENCY', value: '3' }] },
  ])('has every place taken with %j', async (container) => {
    putKured(undefined, container);
    await hold();
    expect(kuredLock()).toMatchObject({ maxOwners: 3, locks: [{ TTL: 0 }, { TTL: 0 }, { TTL: 0 }] });
  });

  test('is held under the annotation that it is set to use', async () => {
    putKured(undefined, { args: ['--lock-annotation=example.com/lock'] });
    await hold();
    expect([kuredLock(), kuredLock('example.com/lock').nodeID]).toEqual([null, 'k3s-rescale/hold']);
  });

  test.each([{ nodeID: 'a' }, { maxOwners: 2, locks: [{ nodeID: 'a' }] }])(
    'is at work with %j, and nothing is held meanwhile',
    async (lock) => {
      putKured(lock);
      putPlan('agent');
      expect(await hold()).toEqual(['kured holds its lock to reboot a']);
      expect(api.calls).not.toContain('patch');
    },
  );

  test('is still at work after its lock has expired, while the node is cordoned', async () => {
    putKured(EXPIRED);
    putNode('a', {}, true);
    expect(await maintenanceAtWork(access())).toEqual(['kured holds its lock to reboot a']);
  });

  test('keeps a lock that it took between our look and our write', async () => {
    putKured();
    api.before = (verb) => verb === 'patch' && putKured({ nodeID: 'b' });
    expect(await hold()).toEqual(['kured holds its lock to reboot b']);
    expect(kuredLock()).toEqual({ nodeID: 'b' });
  });

  test('keeps a lock that someone set during the run', async () => {
    putKured();
    await hold();
    putKured({ nodeID: 'manual' });
    await release();
    expect(api.objects.get('daemonsets/reboots')?.metadata.annotations).toEqual({
      [LOCK]: expect.stringContaining('manual'),
    });
  });

  test('keeps an entry that someone added to the multiple lock', async () => {
    putKured(undefined, { args: ['--concurrency=2'] });
    await hold();
    putKured({ maxOwners: 2, locks: [...kuredLock().locks, { nodeID: 'manual' }] });
    await release();
    expect(kuredLock()).toEqual({ maxOwners: 2, locks: [{ nodeID: 'manual' }] });
  });
});

describe('the upgrade controller', () => {
  test('is paused on every node, also for a plan that appears later', async () => {
    putPlan('agent');
    await hold();
    putPlan('server');
    await hold();
    const paused = { [LABEL]: 'disabled', 'plan.upgrade.cattle.io/server': 'disabled' };
    expect([labelsOf('a'), labelsOf('b')]).toEqual([paused, paused]);
    await release();
    expect([labelsOf('a'), labelsOf('b')]).toEqual([{ [LABEL]: 'hash' }, {}]);
  });

  test("someone else's pause, and a label changed during the run, both stay", async () => {
    putPlan('agent');
    putNode('b', { [LABEL]: 'disabled' });
    await hold();
    putNode('a', { [LABEL]: 'newer' });
    await release();
    expect([labelsOf('a'), labelsOf('b')]).toEqual([{ [LABEL]: 'newer' }, { [LABEL]: 'disabled' }]);
  });

  test('an upgrade that begins while we take hold is let go on', async () => {
    putKured();
    putPlan('agent');
    const before = everything();
    api.before = (verb) => verb === 'patch' && putPlan('agent', ['b']);
    expect(await hold()).toEqual(['upgrade plan system-upgrade/agent is being applied to b']);
    expect(everything()).toEqual(before);
  });

  test('a hold in a form from a later version is named, and left', async () => {
    putPlan('agent');
    api.put('nodes', { metadata: { name: 'a', annotations: { 'k3s-rescale/hold': '{"version":2}' } } });
    await expect(release()).rejects.toThrow('Annotation k3s-rescale/hold on a is not one that this version can read');
  });
});

describe('a completed upgrade Job', () => {
  function putJob(spec: Record<string, unknown>, condition = 'Complete', plan = 'agent') {
    api.put('plans', { metadata: { name: 'agent', namespace: 'system-upgrade' }, spec });
    api.put('jobs', {
      metadata: { name: 'apply-on-a', namespace: 'system-upgrade', labels: { 'upgrade.cattle.io/plan': plan } },
      status: { conditions: [{ type: condition, status: 'True' }] },
    });
  }

  test.each([{ cordon: true }, { drain: {} }])('is waited for if its plan has %j', async (spec) => {
    putJob(spec);
    expect(await hold()).toEqual([
      expect.stringMatching(/apply-on-a.*--namespace system-upgrade --selector upgrade.cattle.io\/plan=agent$/),
    ]);
    api.objects.delete('jobs/apply-on-a');
    expect(await hold()).toEqual([]);
  });

  test.each([
    ['its plan does not cordon', { drain: null }, 'Complete', 'agent'],
    ['it has failed', { cordon: true }, 'Failed', 'agent'],
    ['its plan is gone', { cordon: true }, 'Complete', 'old'],
  ])('is not waited for if %s', async (_, spec, condition, plan) => {
    putJob(spec, condition, plan);
    expect(await hold()).toEqual([]);
  });
});
