import { isDeepStrictEqual } from 'node:util';
import { Failure, UsageError } from '../util/errors.js';
import { didYouMean } from '../util/suggest.js';
import { listed } from '../util/text.js';
import { replaceWithMap, setScalar, setScalars, unsharedData } from '../yaml/splice.js';
import { CLUSTER_FILE, type ClusterConfig, parseCluster, type PoolConfig } from './config.js';
import { poolKeys } from './nodes.js';

/** A whole pool or, with a key, one of its nodes. */
export interface EditTarget {
  readonly pool: string;
  readonly key?: string;
}

/** Several nodes of a pool. Editing them together is faster, because the result is parsed and checked only once. */
export interface NodesOfPool {
  readonly pool: string;
  readonly keys: readonly string[];
}

/**
 * The text of cluster.yaml with that type set, and all else as it was; the same text if it is set already.
 * A pool's type leaves its nodes' own types alone. A `count` becomes a map when one node must differ from the rest.
 */
export function setServerType(
  text: string,
  target: EditTarget | NodesOfPool,
  type: string,
  config = parseCluster(text),
): string {
  return setField(text, target, config, 'serverType', type);
}

/** The same for `keepDisk: true`. */
export function setKeepDisk(text: string, target: EditTarget | NodesOfPool): string {
  return setField(text, target, parseCluster(text), 'keepDisk', true);
}

function setField(
  text: string,
  target: EditTarget | NodesOfPool,
  config: ClusterConfig,
  field: 'serverType' | 'keepDisk',
  value: string | boolean,
): string {
  const { pool } = target;
  const settings = findPool(config, pool);
  const known = poolKeys(settings);
  const named = 'keys' in target ? target.keys : target.key === undefined ? undefined : [target.key];
  const unknown = named?.find((key) => !known.includes(key));
  if (unknown !== undefined)
    throw new UsageError(`Pool ${pool} has no node "${unknown}".${didYouMean(unknown, known)}`);
  const keys = [...new Set(named)].filter((key) => (settings.nodes?.[key]?.[field] ?? settings[field]) !== value);
  if (named ? keys.length === 0 : settings[field] === value) return text;

  const word = String(value);
  if (!named || settings.count === 1) {
    return proved(text, setScalar(text, ['pools', pool], field, word), {
      pool,
      change: (before) => ({ ...before, [field]: value }),
      byHand: `set ${field}: ${word} in pools.${pool}`,
    });
  }
  const expanded = settings.nodes ? text : expandPool(text, pool);
  const paths = keys.map((key) => ['pools', pool, 'nodes', key]);
  return proved(expanded, setScalars(expanded, paths, field, word), {
    pool,
    change: (before) => ({
      ...before,
      nodes: {
        ...before.nodes,
        ...Object.fromEntries(keys.map((key) => [key, { ...before.nodes?.[key], [field]: value }])),
      },
    }),
    byHand: `set ${field}: ${word} in ${listed(paths.map((path) => path.join('.')))}`,
  });
}

/** Turns `count: N` into the `nodes` map that means the same. */
export function expandPool(text: string, pool: string): string {
  const settings = findPool(parseCluster(text), pool);
  if (settings.nodes) return text;
  const keys = poolKeys(settings);
  return proved(text, replaceWithMap(text, ['pools', pool, 'count'], 'nodes', keys), {
    pool,
    change: (before) => {
      const after = { ...before, nodes: Object.fromEntries(keys.map((key) => [key, {}])) };
      delete after.count;
      return after;
    },
    byHand: `replace the count of pools.${pool} with nodes: { ${keys.map((key) => `"${key}": {}`).join(', ')} }`,
  });
}

interface Intent {
  readonly pool: string;
  readonly change: (before: PoolConfig) => PoolConfig;
  readonly byHand: string;
}

/** Parses the edited text, and returns it only if the intended change is the only difference from the original. */
function proved(text: string, edited: string | undefined, { pool, change, byHand }: Intent): string {
  const before = unsharedData(text) as Pick<ClusterConfig, 'pools'>;
  const pools = Object.entries(before.pools).map(([name, old]) => [name, name === pool ? change(old) : old] as const);
  if (
    edited === undefined ||
    !isDeepStrictEqual(unsharedData(edited), { ...before, pools: Object.fromEntries(pools) })
  ) {
    throw notEditable(byHand);
  }
  parseCluster(edited);
  return edited;
}

export function notEditable(byHand: string): Failure {
  return new Failure(
    `This part of ${CLUSTER_FILE} is shared through an anchor (&), alias (*) or merge (<<), or is laid out in a way ` +
      `that cannot be edited alone. The file was not changed. Write it out in full, or ${byHand} by hand.`,
  );
}

export function findPool(config: ClusterConfig, name: string): PoolConfig {
  const pools = new Map(Object.entries(config.pools));
  const pool = pools.get(name);
  if (!pool) throw new UsageError(`${CLUSTER_FILE} has no pool "${name}".${didYouMean(name, [...pools.keys()])}`);
  return pool;
}
