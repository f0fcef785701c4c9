import { describe, expect, test } from 'vitest';
import { nodeSchema } from '../../../model/kube/objects.js';
import type { JournalEntry } from '../../../model/stored/journal.js';
import { joinMachines, missingNodes } from '../../../runbooks/fleet/machines.js';
import { marker } from '../../support/fleet.js';
import { hetznerServer } from '../../support/hetzner-objects.js';
import * as make from '../../support/kube-objects.js';

const state = [{ address: 'hcloud_server.a', id: 1, name: 'a', serverType: 'cax11' }];
const servers = [
  hetznerServer(1, 'a', 'cax11', {
    public_net: { ipv4: { ip: '192.0.2.1' } },
    private_net: [{ network: 1, ip: '10.0.0.2' }],
  }),
];

test.each([
  ['its id, under another name', 'renamed', 'hcloud://1', {}, true],
  ["its name and address, but another server's id", 'a', 'hcloud://2', { InternalIP: '10.0.0.2' }, false],
  ['no id, and its name and address', 'a', 'k3s://a', { InternalIP: '10.0.0.2' }, true],
  ['no id, and its name alone', 'a', 'k3s://a', { InternalIP: '10.0.0.9' }, false],
  [
    "no id, its private address and another cluster's public one",
    'a',
    'k3s://a',
    { InternalIP: '10.0.0.2', ExternalIP: '192.0.2.9' },
    false,
  ],
])('a Node with %s', (_, name, providerID, known, joins) => {
  const addresses = Object.entries(known).map(([type, address]) => ({ type, address }));
  const node = nodeSchema.parse({ metadata: { name }, spec: { providerID }, status: { addresses } });
  const joined = joinMachines({ state, servers, nodes: [node] }).filter(({ kind }) => kind === 'node');
  expect(joined.map(({ nodeName }) => nodeName)).toEqual(joins ? [name] : []);
});

describe('a server with no Node, beside a worker that has one', () => {
  const WORKER = 'hcloud_server.workers["a"]';
  const SIBLING = 'hcloud_server.workers["b"]';
  const APART = 'hcloud_server.b';
  const OF_MODULE = 'module.k.module.agents["0-0-p"].hcloud_server.server';

  function machinesWith(address: string, status: string, entries = new Map<number, JournalEntry>()) {
    return joinMachines({
      state: [WORKER, address].map((address, index) => ({
        address,
        id: index + 1,
        name: 'ab'[index]!,
        serverType: 'cax11',
      })),
      servers: [hetznerServer(1, 'a'), hetznerServer(2, 'b', 'cax11', { status })],
      nodes: [make.node('a', { spec: { providerID: 'hcloud://1' } })],
      journal: { entries, soak: undefined },
    });
  }

  test.each<[string, boolean, string, string, { declared?: boolean; resized?: boolean }]>([
    ['runs, and is in cluster.yaml', true, APART, 'running', { declared: true }],
    ['runs in the same resource, as a bastion may', false, SIBLING, 'running', {}],
    ['is off in the same resource', true, SIBLING, 'off', {}],
    ['is starting in the same resource', true, SIBLING, 'starting', {}],
    ["runs, and is kube-hetzner's", true, OF_MODULE, 'running', {}],
    ['runs, and was once resized by us', true, APART, 'running', { resized: true }],
    ['is off, with no sign that it was a node', false, APART, 'off', {}],
  ])('that %s is missed: %s', (_, isMissed, address, status, { declared, resized }) => {
    const history = new Map(
      resized ? [[2, { version: 1, from: 'cax21', to: 'cax11', at: '2026-03-01' } as const]] : [],
    );
    const missed = missingNodes(machinesWith(address, status), new Set(declared ? [WORKER, address] : []), history);
    expect(missed.map(({ name }) => name)).toEqual(isMissed ? ['b'] : []);
  });

  test('that runs in the same resource is missed if it is named like the worker', () => {
    const machines = machinesWith(SIBLING, 'running').map((each, index) => ({ ...each, name: `worker-${9 + index}` }));
    expect(missingNodes(machines, new Set(), new Map())).toMatchObject([{ name: 'worker-10' }]);
  });

  test('is still a node while the journal has it', () => {
    const entry = { version: 1, nodeName: 'b', nodeUid: 'u', role: 'worker', marker: marker({ serverId: 2 }) } as const;
    const machines = machinesWith(SIBLING, 'off', new Map([[2, entry]]));
    expect(machines[1]).toMatchObject({ kind: 'node', nodeName: 'b', role: 'worker', node: undefined });
    expect(missingNodes(machines, new Set([SIBLING]), new Map())).toEqual([]);
  });
});
