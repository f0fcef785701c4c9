import { UsageError } from '../util/errors.js';
import { didYouMean } from '../util/suggest.js';
import { CLUSTER_FILE, type ClusterConfig } from './config.js';
import type { EditTarget } from './edit.js';
import { clusterNodes, nodeId } from './nodes.js';

/** What the operator means by POOL, POOL/KEY or a server's name. */
export function findTarget(config: ClusterConfig, selector: string): EditTarget {
  const nodes = clusterNodes(config);
  const pools = Object.keys(config.pools);
  const node = nodes.find((candidate) => candidate.name === selector || nodeId(candidate) === selector);
  if (node && pools.includes(selector) && nodes.some((other) => other !== node && other.pool === selector)) {
    throw new UsageError(`"${selector}" is both a pool and a server. For the server, write ${nodeId(node)}.`);
  }
  if (node) return { pool: node.pool, key: node.key };
  if (pools.includes(selector)) return { pool: selector };

  const valid = selector.includes('/') ? nodes.map(nodeId) : [...pools, ...nodes.map(({ name }) => name)];
  throw new UsageError(
    `${CLUSTER_FILE} has no node or pool "${selector}".${didYouMean(selector, valid)} Its pools: ${pools.join(', ')}.`,
  );
}
