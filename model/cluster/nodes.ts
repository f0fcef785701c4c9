import type { ClusterConfig, NodeConfig, PoolConfig, VolumeConfig } from './shape.js';
import type { Location } from './fields.js';
import { keyNumber, privateIp } from './private-ip.js';

export const PLACEMENT_GROUP_SIZE = 10;

/** One server of cluster.yaml, with what it inherits from its pool and the cluster filled in. */
export interface ClusterNode {
  readonly pool: string;
  readonly key: string;
  readonly name: string;
  /** In Terraform, such as `hcloud_server.worker-nbg1_0`. */
  readonly address: string;
  readonly role: PoolConfig['role'];
  readonly serverType: string;
  readonly keepDisk: boolean;
  readonly location: Location;
  readonly image: string;
  /** Absent where we cannot choose it and the file does not say: in an existing network, or on an adopted server. */
  readonly privateIp?: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly volumes: Readonly<Record<string, VolumeConfig>>;
  readonly firewallIds?: readonly number[];
  readonly placementGroupId?: number;
  readonly backups: boolean;
  readonly protected: boolean;
  readonly adoptedId?: number;
}

/** Every node, pool by pool in the file's order. */
export function clusterNodes(config: ClusterConfig): ClusterNode[] {
  return Object.entries(config.pools).flatMap(([pool, settings]) =>
    poolKeys(settings).map((key) => resolveNode(config, { pool, key }, settings, settings.nodes?.[key] ?? {})),
  );
}

export function poolKeys({ nodes, count = 0 }: PoolConfig): string[] {
  return nodes ? Object.keys(nodes) : Array.from({ length: count }, (_, index) => String(index));
}

type NodeRef = Pick<ClusterNode, 'pool' | 'key'>;

/** POOL/KEY, as the operator types it. */
export function nodeId({ pool, key }: NodeRef): string {
  return `${pool}/${key}`;
}

/** The name in the node's Terraform addresses. Changing it would destroy every server. */
export function logicalId({ pool, key }: NodeRef): string {
  return `${pool}_${key}`;
}

/** Which of its pool's placement groups a node is in: ten numbered keys per group, and named keys in the first. */
export function spreadGroup({ key }: NodeRef): number {
  return Math.floor((keyNumber(key) ?? 0) / PLACEMENT_GROUP_SIZE);
}

/**
 * The control plane that starts etcd. It is never chosen by its place in the file, because an edit must not give that
 * role to a new server.
 */
export function bootstrapNode(config: ClusterConfig): ClusterNode | undefined {
  const controlPlanes = clusterNodes(config).filter(({ role }) => role === 'control-plane');
  if (config.bootstrapNode !== undefined) return controlPlanes.find((node) => nodeId(node) === config.bootstrapNode);
  const pools = new Set(controlPlanes.map(({ pool }) => pool));
  return pools.size === 1 ? controlPlanes.find(({ key }) => key === '0') : undefined;
}

export function resolveNode(config: ClusterConfig, ref: NodeRef, pool: PoolConfig, node: NodeConfig): ClusterNode {
  const own = { ...pool, ...node };
  const adopted = node.adoptedId !== undefined;
  const addressIsOurs = !adopted && config.network.id === undefined;
  const ourLabels = { 'k3s-rescale/cluster': config.name, 'k3s-rescale/pool': ref.pool, 'k3s-rescale/role': pool.role };
  return {
    pool: ref.pool,
    key: ref.key,
    name: node.name ?? `${config.name}-${ref.pool}-${ref.key}`,
    address: `hcloud_server.${logicalId(ref)}`,
    role: pool.role,
    serverType: node.serverType ?? pool.serverType,
    keepDisk: own.keepDisk ?? false,
    location: own.location ?? config.location,
    image: own.image ?? config.image,
    privateIp:
      node.privateIp ??
      (addressIsOurs ? privateIp(config.network.ipRange, ref.pool, ref.key, pool.ipBlock) : undefined),
    labels: { ...(adopted ? {} : ourLabels), ...pool.labels, ...node.labels },
    volumes: { ...pool.volumes, ...node.volumes },
    firewallIds: own.firewallIds,
    placementGroupId: own.placementGroupId,
    backups: own.backups ?? false,
    protected: own.protected ?? false,
    adoptedId: node.adoptedId,
  };
}
