import fc from 'fast-check';
import { expect, test } from 'vitest';
import { adoptedCluster, type RunningNode } from '../../../model/cluster/adoption.js';
import { parseCluster } from '../../../model/cluster/config.js';
import { clusterNodes } from '../../../model/cluster/nodes.js';
import { nodeSchema } from '../../../model/kube/node.js';

const server = fc.record({
  name: fc.stringMatching(/^[a-cX1]{1,3}([.-][a-c01]{1,3}){0,2}$/),
  role: fc.constantFrom('control-plane' as const, 'worker' as const),
  serverType: fc.constantFrom('cax11', 'cx32'),
  location: fc.constantFrom('nbg1', 'hel1'),
  keepDisk: fc.boolean(),
  labels: fc.dictionary(fc.constantFrom('a', 'example.com/b'), fc.constantFrom('', 'true', '1.10', 'no'), {
    noNullPrototype: true,
  }),
  firewallIds: fc.constantFrom(undefined, [3], [3, 4]),
  placementGroupId: fc.constantFrom(undefined, 5, 6),
  backups: fc.boolean(),
  protected: fc.boolean(),
});

type Described = (typeof server extends fc.Arbitrary<infer Value> ? Value : never) & {
  adoptedId: number;
  privateIp: string;
};

function running(described: Described): RunningNode {
  const { name, adoptedId: id, placementGroupId: group } = described;
  return {
    role: described.role,
    node: nodeSchema.parse({ metadata: { name }, status: { nodeInfo: { kubeletVersion: 'v1.33.1+k3s2' } } }),
    server: {
      id,
      name,
      server_type: { name: described.serverType, disk: 80 },
      primary_disk_size: described.keepDisk ? 40 : 80,
      location: { name: described.location },
      labels: described.labels,
      public_net: { firewalls: (described.firewallIds ?? []).map((firewall) => ({ id: firewall })) },
      private_net: [{ network: 9, ip: described.privateIp }],
      placement_group: group ? { id: group } : null,
      backup_window: described.backups ? '22-02' : null,
      protection: { delete: described.protected, rebuild: described.protected },
    } as RunningNode['server'],
  };
}

test('whatever the servers are called and however they are set up, the file describes them as they are', () => {
  const servers = fc.uniqueArray(server, { minLength: 1, maxLength: 6, selector: ({ name }) => name.toLowerCase() });
  fc.assert(
    fc.property(servers, (some) => {
      const described = some.map((one, index) => ({ ...one, adoptedId: index + 1, privateIp: `10.7.0.${index + 2}` }));
      const config = parseCluster(adoptedCluster(described.map((one) => running(one))));
      const nodes = clusterNodes(config).sort((a, b) => a.adoptedId! - b.adoptedId!);
      expect(nodes).toMatchObject(described);
      expect(nodes.map(({ labels }) => labels)).toEqual(described.map(({ labels }) => labels));
      expect(config.network.id).toBe(9);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("new nodes will get the control plane's version of k3s, and the name can be chosen", () => {
  const [sample] = fc.sample(server, { seed: 1, numRuns: 1 });
  const node = running({ ...sample!, role: 'control-plane', adoptedId: 1, privateIp: '10.7.0.2' });
  expect(parseCluster(adoptedCluster([node], 'mine'))).toMatchObject({ name: 'mine', k3sVersion: 'v1.33.1+k3s2' });
});
