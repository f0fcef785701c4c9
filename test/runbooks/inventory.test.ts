import { expect, test } from 'vitest';
import { nodeSchema } from '../../model/kube/objects.js';
import { joinNodes } from '../../runbooks/inventory.js';
import { hetznerServer } from '../support/hetzner-objects.js';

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
  expect(joinNodes(state, servers, [node]).nodes.map(({ nodeName }) => nodeName)).toEqual(joins ? [name] : []);
});
