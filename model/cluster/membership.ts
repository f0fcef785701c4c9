// Adds nodes to cluster.yaml, removes them, and moves the bootstrap role.
import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../util/errors.js';
import { appendEntry, inline, insertAbove, removeEntry } from '../yaml/members.js';
import { replaceWithMap, setScalar, unsharedData } from '../yaml/splice.js';
import { CLUSTER_FILE, type ClusterConfig, parseCluster, type PoolConfig } from './config.js';
import { conflicts } from './conflicts.js';
import { findPool, notEditable } from './edit.js';
import { configAfter, type NodesChange } from './nodes-change.js';
import { bootstrapNode, clusterNodes, nodeId, poolKeys } from './nodes.js';
import { cluster } from './shape.js';

export { nextEntry } from './next-entry.js';
export { configAfter, type NodesChange } from './nodes-change.js';

type Edit = (text: string) => string | undefined;

/**
 * The text of cluster.yaml with the change made and everything else untouched. Unchanged if the change is already
 * there.
 */
export function changeNodes(text: string, change: NodesChange): string {
  const before = parseCluster(text);
  const after = configAfter(before, change);
  const problem = problemWith(change, before, after);
  if (problem) throw new Failure(`Cannot ${describe(change)}: ${problem} ${CLUSTER_FILE} was not changed.`);
  if (after === before) return text;

  const edits = [
    ...(change.kind === 'bootstrap'
      ? []
      : poolEdits(change, findPool(before, change.pool), findPool(after, change.pool))),
    ...changedSettings(before, after).map((key): Edit => {
      const word = String(after[key]);
      return (each) => setScalar(each, [], key, word) ?? insertAbove(each, 'pools', key, word);
    }),
  ];
  const edited = edits.reduce<string | undefined>((each, edit) => each && edit(each), text);
  // Reading it again shows an edit that reached other nodes through an alias, as well as one that went wrong.
  if (edited === undefined || !isDeepStrictEqual(cluster.safeParse(unsharedData(edited)).data, cluster.parse(after))) {
    throw notEditable(byHand(change, before, after));
  }
  return edited;
}

function problemWith(change: NodesChange, before: ClusterConfig, after: ClusterConfig): string | undefined {
  const bootstrap = bootstrapNode(before);
  if (change.kind === 'remove' && bootstrap && nodeId(bootstrap) === nodeId(change)) {
    return 'it is the bootstrap node, which new nodes join. Give bootstrapNode another control plane first.';
  }
  if (change.kind === 'bootstrap' && !bootstrapNode(after)) return 'it is not a control plane.';
  if (change.kind === 'add' && after === before) {
    const type = clusterNodes(before).find((node) => nodeId(node) === nodeId(change))?.serverType;
    const wanted = change.entry.serverType ?? type;
    return type === wanted ? undefined : `that key is taken, by a node of type ${String(type)}.`;
  }
  const [mistake] = cluster.safeParse(after).error?.issues ?? conflicts(after);
  return mistake && `${mistake.path.map(String).join('.')}: ${mistake.message.replace(/\.?$/, '.')}`;
}

function changedSettings(before: ClusterConfig, after: ClusterConfig): ('bootstrapNode' | 'foundedElsewhere')[] {
  return (['bootstrapNode', 'foundedElsewhere'] as const).filter((key) => after[key] !== before[key]);
}

function poolEdits(change: NodesChange & { pool: string }, before: PoolConfig, after: PoolConfig): Edit[] {
  const path = ['pools', change.pool];
  const { count, nodes } = after;
  if (!nodes) return [(text) => setScalar(text, path, 'count', String(count))];
  const kept = poolKeys(before).filter((key) => key in nodes);
  const edits: Edit[] = [];
  if (!before.nodes) edits.push((text) => replaceWithMap(text, [...path, 'count'], 'nodes', kept));
  else if (change.kind === 'remove') edits.push((text) => removeEntry(text, [...path, 'nodes', change.key]));
  if (change.kind === 'add')
    edits.push((text) => appendEntry(text, [...path, 'nodes'], change.key, nodes[change.key] ?? {}));
  for (const key of kept.filter((each) => before.nodes?.[each]?.serverType !== nodes[each]?.serverType)) {
    edits.push((text) => removeEntry(text, [...path, 'nodes', key, 'serverType'], { keepComment: true }));
  }
  if (after.serverType !== before.serverType)
    edits.push((text) => setScalar(text, path, 'serverType', after.serverType));
  return edits;
}

function describe(change: NodesChange): string {
  return change.kind === 'bootstrap' ? `make ${change.to} the bootstrap node` : `${change.kind} ${nodeId(change)}`;
}

function byHand(change: NodesChange, before: ClusterConfig, after: ClusterConfig): string {
  const settings = changedSettings(before, after).map((key) => `set ${key}: ${String(after[key])}`);
  if (change.kind === 'bootstrap') return settings.join(' and ');
  const { pool, key } = change;
  const { count, nodes } = findPool(after, pool);
  const edit = (): string => {
    if (!nodes) return `set count: ${String(count)} in pools.${pool}`;
    if (!findPool(before, pool).nodes) return `replace the count of pools.${pool} with nodes: ${inline(nodes)}`;
    return change.kind === 'add'
      ? `add "${key}": ${inline(nodes[key])} to pools.${pool}.nodes`
      : `remove "${key}" from pools.${pool}.nodes`;
  };
  return [edit(), ...settings].join(' and ');
}
