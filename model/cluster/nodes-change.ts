import type { ClusterConfig, NodeConfig, PoolConfig } from './config.js';
import { findPool } from './edit.js';
import { bootstrapNode, clusterNodes, nodeId, poolKeys } from './nodes.js';

export type NodesChange =
  | { readonly kind: 'add'; readonly pool: string; readonly key: string; readonly entry: NodeConfig }
  | { readonly kind: 'remove'; readonly pool: string; readonly key: string }
  /** `to` is POOL/KEY. */
  | { readonly kind: 'bootstrap'; readonly to: string };

type Nodes = NonNullable<PoolConfig['nodes']>;

/** The config after the change, not yet validated. It is the same object if nothing changes. */
export function configAfter(config: ClusterConfig, change: NodesChange): ClusterConfig {
  if (change.kind === 'bootstrap') return withBootstrap(config, change.to);
  const before = findPool(config, change.pool);
  if (poolKeys(before).includes(change.key) === (change.kind === 'add')) return config;
  const pool = change.kind === 'add' ? withNode(before, change.key, change.entry) : withoutNode(before, change.key);
  const after = { ...config, pools: { ...config.pools, [change.pool]: pool } };
  if (pool.role === 'worker' || config.bootstrapNode !== undefined) return after;
  // The default bootstrap node depends on the other control planes, so it is written out before a change could move it.
  const [was, is] = [bootstrapNode(config), bootstrapNode(after)];
  return was && was.address !== is?.address ? { ...after, bootstrapNode: nodeId(was) } : after;
}

function withBootstrap(config: ClusterConfig, to: string): ClusterConfig {
  if (config.bootstrapNode === to) return config;
  const successor = clusterNodes(config).find((node) => nodeId(node) === to);
  const leavesAdopted = bootstrapNode(config)?.adoptedId !== undefined && successor?.adoptedId === undefined;
  return { ...config, bootstrapNode: to, ...(leavesAdopted && { foundedElsewhere: true }) };
}

function withNode(pool: PoolConfig, key: string, entry: NodeConfig): PoolConfig {
  const own = Object.fromEntries(Object.entries<unknown>(entry).filter(([, value]) => value !== undefined));
  const isNext = pool.count !== undefined && key === String(pool.count) && Object.keys(own).length === 0;
  return isNext ? { ...pool, count: Number(key) + 1 } : withNodes(pool, { ...nodesOf(pool), [key]: own });
}

function withoutNode(pool: PoolConfig, key: string): PoolConfig {
  if (pool.count !== undefined && key === String(pool.count - 1)) return { ...pool, count: Number(key) };
  const rest = Object.entries(nodesOf(pool)).filter(([other]) => other !== key);
  const [serverType, ...otherTypes] = new Set(rest.map(([, node]) => node?.serverType));
  if (serverType === undefined || otherTypes.length > 0) return withNodes(pool, Object.fromEntries(rest));
  const plain = rest.map(([other, node]): [string, NodeConfig] => {
    const entry = { ...node };
    delete entry.serverType;
    return [other, entry];
  });
  return withNodes({ ...pool, serverType }, Object.fromEntries(plain));
}

function nodesOf(pool: PoolConfig): Nodes {
  return pool.nodes ?? Object.fromEntries(poolKeys(pool).map((key) => [key, {}]));
}

function withNodes(pool: PoolConfig, nodes: Nodes): PoolConfig {
  const after = { ...pool, nodes };
  delete after.count;
  return after;
}
