import { withoutInstanceKeys } from '../../inspector/plan.js';
import { groupBy } from '../../model/util/group.js';
import type { ManagedNode } from './fleet.js';
import { poolIn } from './select.js';

/**
 * A pool is named after its resource, so two calls of one module would merge workers and control planes into one pool,
 * with two nodes per key. Such pools are named after their module calls instead.
 */
export function withDistinctPools<Node extends Pick<ManagedNode, 'address' | 'poolKey'>>(
  nodes: readonly Node[],
): Node[] {
  const poolOf = ({ poolKey }: Node): string | undefined => poolIn(poolKey);
  const pools = groupBy(nodes, poolOf);
  return nodes.map((node) => {
    const [, call, resource] = /module\.([^.[]+)\.hcloud_server\.([^.[]+)\[[^\]]+\]$/.exec(node.address) ?? [];
    const blocks = new Set(pools.get(poolOf(node) ?? '')?.map(({ address }) => withoutInstanceKeys(address)));
    if (call === undefined || resource !== poolOf(node) || blocks.size < 2) return node;
    const isAlone = nodes.every(
      ({ address }) => !address.includes(`module.${call}.`) || address.includes(`hcloud_server.${String(resource)}[`),
    );
    return { ...node, poolKey: node.poolKey?.replace(/^[^/]+/, isAlone ? call : `${call}.${String(resource)}`) };
  });
}
