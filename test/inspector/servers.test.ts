import { expect, test } from 'vitest';
import { pendingChanges, plannedServers, readPlan } from '../../inspector/index.js';
import { poolKeyAt } from '../../inspector/servers.js';
import { entry, recorded, type Json } from '../support/plans.js';

const read = (name: string, edit?: (plan: Json) => unknown) => readPlan(JSON.stringify(recorded(name, edit)));

test('lists every managed server, with its type in the state, at Hetzner and in the configuration', () => {
  const servers = plannedServers(read('hcloud/drift-reverted'));
  expect(servers.map(({ name, action }) => `${name} ${action}`)).toEqual([
    'cp-0 no-op',
    'worker-0 update',
    'worker-1 no-op',
    'worker-2 no-op',
  ]);
  expect(servers[1]).toEqual({
    address: 'hcloud_server.worker-0',
    id: expect.any(Number),
    name: 'worker-0',
    poolKey: undefined,
    action: 'update',
    typeInState: 'cax11',
    typeBefore: 'cax21',
    typeAfter: 'cax11',
    keepDiskBefore: false,
    keepDiskAfter: false,
    changedAttributes: ['server_type'],
    status: 'running',
    diskGb: 40,
    location: 'nbg1',
    labels: { cluster: 'demo' },
  });
});

test('a server that is yet to be created has a name, but no id', () => {
  const created = plannedServers(read('hcloud/resize-and-new-server')).at(-1);
  expect(created).toMatchObject({ action: 'create', name: 'worker-3', id: undefined, typeBefore: undefined });
});

test('pending changes leave out moves, reads and regenerated files, but not imports', () => {
  expect(pendingChanges(read('hcloud/count-to-map-moved'))).toEqual([]);
  const plan = read('hcloud/resize-with-deferred-read', ({ resource_changes }) =>
    resource_changes.push(
      entry('module.k.local_file.kustomization_backup[0]', ['create']),
      entry('a_b.c', ['no-op'], { importing: { id: '1' } }),
    ),
  );
  expect(pendingChanges(plan)).toEqual([
    { address: 'hcloud_server.worker-0', type: 'hcloud_server', action: 'update' },
    { address: 'a_b.c', type: 'a_b', action: 'import' },
  ]);
});

test.each([
  ['hcloud_server.worker[0]', 'worker/0'],
  ['hcloud_server.worker["a.b"]', 'worker/a.b'],
  ['hcloud_server.worker-nbg1_2', 'worker-nbg1/2'],
  ['module.pools["web"].hcloud_server.node[1]', 'web/1'],
  ['module.kube-hetzner.module.agents["0-2-worker-nbg1"].hcloud_server.server', 'worker-nbg1/2'],
  ['hcloud_server.bastion', undefined],
])('without a plan, %s is known as %s', (address, poolKey) => {
  expect(poolKeyAt(address)).toBe(poolKey);
});
