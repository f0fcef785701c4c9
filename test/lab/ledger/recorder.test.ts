import { EventEmitter } from 'node:events';
import { afterEach, expect, test, vi } from 'vitest';
import type { ClusterEvent, PodView, WorkloadView } from '../../../lab/kubernetes/lab-cluster.js';
import { LedgerRecorder, type Watched } from '../../../lab/ledger/recorder.js';
import { Machine } from '../../../lab/machine.js';
import { CAX11, CAX21 } from '../../support/guest.js';

// A /var that has half of the small disk, as on MicroOS.
const SMALL = { cores: 2, memoryKiB: 3_900_000, storageBytes: 20e9 };
const BIG = { cores: 4, memoryKiB: 7_900_000, storageBytes: 60e9 };
const POD_VOLUME = 7;

afterEach(() => vi.useRealTimers());

function watchedLab() {
  const events = new EventEmitter();
  const emit = (event: ClusterEvent) => events.emit('event', event);
  const server = (name: string, id: number, role?: string) => {
    const identity = { id, name, location: 'nbg1', labels: {}, userData: '', sshPublicKeys: [], publicIp: undefined };
    const machine = new Machine(identity, CAX11);
    machine.powerOn();
    const self = { name, role, machine, guest: new EventEmitter(), cordoned: false, ready: true, capacity: SMALL };
    return Object.assign(self, { labels: {}, pods: [] as PodView[], volumes: [] as { id: number }[] });
  };
  const [a, b, router] = [server('a', 0, 'worker'), server('b', 1, 'worker'), server('router', 2)];
  const all = [a, b, router];
  const state = { postgres: 2, workloads: [] as WorkloadView[] };
  const cloud = Object.assign(new EventEmitter(), { volumesOf: (id: number) => all[id]!.volumes });
  const cluster = {
    events,
    nodes: () => [a, b],
    podsOn: (name: string) => all.find((each) => each.name === name)!.pods,
    readyPostgresInstances: () => state.postgres,
    workloads: () => state.workloads,
    apiServes: () => true,
    etcdMembers: () => [],
  };
  const servers = Object.assign(new EventEmitter(), { all: () => all });
  const isPodVolume = (id: number) => id === POD_VOLUME;
  const { ledger } = new LedgerRecorder({ cloud, cluster, servers, isPodVolume } as unknown as Watched);
  const cordon = (node: typeof a, cordoned = true) => {
    node.cordoned = cordoned;
    emit({ type: cordoned ? 'cordon' : 'uncordon', node: node.name });
  };
  return {
    a,
    b,
    router,
    all,
    server,
    servers,
    state,
    cloud,
    emit,
    cordon,
    ledger,
    summary: () => ledger.report().summary,
  };
}

test('a node that is both cordoned and off is out once, and a server that is no node never', () => {
  const { a, router, cordon, summary } = watchedLab();
  cordon(a);
  a.machine.powerOff('graceful');
  router.machine.powerOff('graceful');
  expect(summary()).toMatchObject({ maxNodesOut: 1, serversOff: ['a', 'router'], nodesCordoned: ['a'] });
});

test('a node is out until it has booted, not only until it has power', () => {
  const { a, b, cordon, ledger, summary } = watchedLab();
  a.machine.powerOff('hard');
  a.machine.powerOn();
  cordon(b);
  expect(summary()).toMatchObject({ maxNodesOut: 2, hardPowerCuts: 1, shutdownsWithoutCordon: 1, serversOff: [] });
  a.guest.emit('booted');
  ledger.reset();
  expect(summary()).toMatchObject({ maxNodesOut: 1, hardPowerCuts: 0, nodesCordoned: ['b'] });
});

test('pods and their volumes count as they were when the power button was last pressed', () => {
  const { a, summary } = watchedLab();
  const pod = (name: string, evictable: boolean) => ({ namespace: 'default', name, evictable });
  a.pods = [pod('web', true), pod('logs', false)];
  a.volumes = [{ id: POD_VOLUME }, { id: 8 }];
  a.machine.pressPowerButton();
  a.machine.pressPowerButton();
  [a.pods, a.volumes] = [[], []];
  a.machine.powerOff('graceful');
  expect(summary()).toMatchObject({ podsAtShutdown: 1, volumesAtShutdown: 1, hardPowerCuts: 0 });
});

test.each([
  ['all is new', BIG, 0],
  ['the cores are old', { ...BIG, cores: SMALL.cores }, 1],
  ['the memory is old', { ...BIG, memoryKiB: SMALL.memoryKiB }, 1],
  ['the storage is old', { ...BIG, storageBytes: SMALL.storageBytes }, 1],
])('an uncordon after a resize is judged by the capacity: %s', (_, capacity, stale) => {
  const { a, cordon, summary } = watchedLab();
  cordon(a);
  a.machine.rebuild(CAX21);
  a.capacity = capacity;
  cordon(a, false);
  expect(summary()).toMatchObject({ uncordonsWithStaleCapacity: stale, typeChangesByServer: { a: 1 } });
});

test('times add up, and one that has not ended runs until now', () => {
  vi.useFakeTimers();
  const { a, b, cordon, emit, summary } = watchedLab();
  const steps = [() => cordon(a), () => emit({ type: 'api-down' }), () => emit({ type: 'api-up' })];
  for (const step of [...steps, () => cordon(a, false), () => cordon(b)]) {
    step();
    vi.advanceTimersByTime(100);
  }
  expect(summary()).toMatchObject({ cordonedMsByNode: { a: 300, b: 100 }, apiDowntimeMs: 100, cordons: 2 });
});

test("a workload's time with no pod adds up from the start, and is zero if it always had one", () => {
  vi.useFakeTimers();
  const { state, emit, ledger, summary } = watchedLab();
  state.workloads = ['steady', 'moved', 'broken'].map((name) => ({ name, serves: name !== 'broken' }));
  ledger.reset();
  for (const type of ['workload-down', 'workload-up', 'workload-down', 'workload-up'] as const) {
    emit({ type, workload: 'moved' });
    vi.advanceTimersByTime(100);
  }
  expect(summary().downtimeMsByWorkload).toEqual({ steady: 0, moved: 200, broken: 400 });
});

test('evictions are averaged over the pods that the cordoned nodes had at the start', () => {
  const { a, b, cordon, emit, ledger, summary } = watchedLab();
  const pod = (name: string, evictable = true) => ({ namespace: 'shop', name, evictable });
  [a.pods, b.pods] = [[pod('db-0'), pod('web-x'), pod('logs', false)], [pod('web-y')]];
  ledger.reset();
  cordon(a);
  a.pods = [];
  for (const name of ['db-0', 'web-x', 'db-0'])
    emit({ type: 'pod-evicted', node: 'a', pod: name, workload: name.slice(0, -2) });
  emit({ type: 'pod-deleted', node: 'b', pod: 'web-y', workload: 'web' });
  expect(summary()).toMatchObject({ evictions: 3, evictionsPerPod: 1.5, evictionsByWorkload: { db: 2, web: 1 } });
  expect(summary().evictionsByPod).toEqual({ 'db-0': 2, 'web-x': 1 });
});

test('an exclusion from load balancers counts only if it came before the power button', () => {
  const { a, b, summary } = watchedLab();
  const excluded = { 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
  a.labels = excluded;
  for (const { machine } of [a, b]) machine.pressPowerButton();
  b.labels = excluded;
  for (const { machine } of [a, b]) machine.powerOff('graceful');
  expect(summary().shutdownsWithoutExclusion).toBe(1);
});

test('a stop and a start are a restart of k3s, but a boot is not', () => {
  const { a, summary } = watchedLab();
  for (const what of ['restarted', 'stopped', 'started', 'stopped']) a.guest.emit('k3s', what);
  a.machine.powerOff('graceful');
  a.machine.powerOn();
  a.guest.emit('k3s', 'started');
  expect(summary().k3sRestarts).toBe(2);
});

test('Postgres lost with its machine is seen even if the cluster says nothing', () => {
  const { a, state, summary } = watchedLab();
  state.postgres = 0;
  a.machine.powerOff('hard');
  state.postgres = 2;
  expect(summary().minReadyPostgres).toBe(0);
});

test('a write that Hetzner refused is a call, but not a write', () => {
  const { cloud, summary } = watchedLab();
  for (const [method, status] of [
    ['GET', 200],
    ['POST', 201],
    ['POST', 423],
    ['POST', 0],
  ]) {
    cloud.emit('request', { method, path: '/servers', status });
  }
  expect(summary()).toMatchObject({ hetznerCalls: 4, hetznerWrites: 2 });
});

test('records that were reported, and that the writer does not find at its next start, are lost', () => {
  const { a, b, summary } = watchedLab();
  for (const number of [1, 2, 3]) a.guest.emit('record-written', number);
  b.guest.emit('records-found', 3);
  expect(summary()).toMatchObject({ recordsWritten: 3, recordsLost: 0 });
  a.guest.emit('records-found', 1);
  a.guest.emit('records-found', 1);
  expect(summary().recordsLost).toBe(2);
});

test('a server is not out before its first boot, nor after its deletion', () => {
  const { a, b, all, server, servers, cordon, summary } = watchedLab();
  const added = server('c', 3, 'worker');
  added.machine.powerOff('graceful');
  all.push(added);
  servers.emit('added', added);
  cordon(a);
  a.machine.powerOff('graceful');
  expect(summary()).toMatchObject({ maxNodesOut: 1, minServingWorkers: 1 });
  all.shift();
  servers.emit('removed', a);
  cordon(b);
  expect(summary()).toMatchObject({ maxNodesOut: 1, minServingWorkers: 0, hardPowerCuts: 0, nodes: ['a', 'b'] });
});
