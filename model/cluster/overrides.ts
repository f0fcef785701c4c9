import type { Concern } from '../consent/concern.js';
import { groupBy } from '../util/group.js';
import type { ClusterConfig } from './config.js';
import { clusterNodes, nodeId } from './nodes.js';

/** Pools whose `serverType` is overridden by every node, so that editing it has no effect. */
export function ineffectiveEdits(config: ClusterConfig): (Concern & { readonly pool: string })[] {
  const byPool = groupBy(clusterNodes(config), ({ pool }) => pool);
  return Object.entries(config.pools).flatMap(([pool, { serverType }]) => {
    const members = byPool.get(pool) ?? [];
    const [first] = members;
    if (!first || members.some((node) => node.serverType === serverType)) return [];
    return {
      pool,
      rule: 'pool-type-overridden',
      severity: 'note',
      message: `serverType: ${serverType} of pool ${pool} has no effect: every key in its nodes has a serverType of its own`,
      remedy: `To resize a node, change or remove its own: k3s-rescale set ${nodeId(first)} TYPE.`,
    };
  });
}
