import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import type { HetznerServer } from '../hetzner/objects.js';
import type { KubeNode, Role } from '../kube/node.js';
import { clusterSchema } from './config.js';
import { nameNodes } from './naming.js';

/** A server that is a node of the cluster. */
export interface RunningNode {
  readonly role: Role;
  readonly server: HetznerServer;
  readonly node: KubeNode;
}

type Settings = Readonly<Record<string, unknown>>;

const HEADING = `# Adopted from running servers. Their names, addresses and networks stay as they are.
# A pool's name and a node's key make up its Terraform address: rename them only before the import is applied.
`;

/** A cluster.yaml that describes these servers exactly as they are. Without `name`, it takes what theirs start with. */
export function adoptedCluster(running: readonly RunningNode[], name?: string): string {
  const { cluster, slots } = nameNodes(running, name);
  const location = commonest(running.map(({ server }) => server.location.name));
  const networkId = commonest(running.flatMap(({ server }) => server.private_net.map(({ network }) => network)));
  const bootstrap = slots.find(({ role }) => role === 'control-plane');
  const pools = [...new Set(slots.map(({ pool }) => pool))].map((pool): [string, Settings] => {
    const members = slots.filter((slot) => slot.pool === pool);
    return [pool, describePool(members, location, networkId)];
  });
  const config = {
    version: 1,
    name: cluster,
    location,
    k3sVersion: clusterSchema.shape.k3sVersion.safeParse(bootstrap?.node.status.nodeInfo.kubeletVersion).data,
    network: networkId === undefined ? undefined : { id: networkId },
    bootstrapNode: bootstrap && `${bootstrap.pool}/${bootstrap.key}`,
    pools: Object.fromEntries(pools),
  };
  return HEADING + stringify(config, { aliasDuplicateObjects: false });
}

/** Settings that all its nodes share are written once, on the pool. */
function describePool(
  members: readonly (RunningNode & { readonly key: string })[],
  location: string | undefined,
  networkId: number | undefined,
): Settings {
  const serverType = commonest(members.map(({ server }) => server.server_type.name));
  const [first = {}, ...others] = members.map(({ server }) => settingsOf(server, location));
  const shared = (key: string): boolean => others.every((settings) => isDeepStrictEqual(settings[key], first[key]));
  const nodes = members.map(({ key, server }): [string, Settings] => [
    key,
    {
      name: server.name,
      adoptedId: server.id,
      privateIp: server.private_net.find(({ network }) => network === networkId)?.ip,
      serverType: server.server_type.name === serverType ? undefined : server.server_type.name,
      ...only(settingsOf(server, location), (setting) => !shared(setting)),
    },
  ]);
  return { role: members[0]?.role, serverType, ...only(first, shared), nodes: Object.fromEntries(nodes) };
}

/** Undefined where the server has our default. */
function settingsOf(server: HetznerServer, location: string | undefined): Settings {
  const firewallIds = server.public_net.firewalls.map(({ id }) => id).sort((a, b) => a - b);
  return {
    location: server.location.name === location ? undefined : server.location.name,
    // Someone chose to keep this disk small, and growing it cannot be undone.
    keepDisk: server.primary_disk_size < server.server_type.disk || undefined,
    labels: Object.keys(server.labels).length > 0 ? server.labels : undefined,
    firewallIds: firewallIds.length > 0 ? firewallIds : undefined,
    placementGroupId: server.placement_group?.id,
    backups: Boolean(server.backup_window) || undefined,
    protected: server.protection.delete || undefined,
  };
}

function only(settings: Settings, wanted: (key: string) => boolean): Settings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => wanted(key)));
}

function commonest<T>(values: readonly T[]): T | undefined {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}
