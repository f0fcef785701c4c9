// The choices that create or delete servers: a type that cannot be had in place, and another count.
import type { HetznerType } from '../hetzner/objects.js';
import { isEtcdMember } from '../kube/objects.js';
import type { Cluster, Judge } from './judge.js';
import { changedBy, hasDeprecatedType, isInPlace, isInStock, type Market, typesOnSale } from './market.js';
import { type Choice, type Member, recounted } from './member.js';
import { isAnythingBoundTo } from './new-nodes.js';

const MOST_CONTROL_PLANES = 5;

type Ranking = (choice: Choice) => number;

/** The cheapest of each kind that meets the rules, is in stock, and costs less than `limit`. */
export function choicesOfNewServers(cluster: Cluster & Market, judge: Judge, rankOf: Ranking, limit: number): Choice[] {
  const { pool } = judge;
  // A second server cannot join a SQLite datastore.
  const isFree = ({ isReplaceable, role, node }: Member): boolean =>
    isReplaceable === true && (role === 'worker' || isEtcdMember(node));
  if (!pool.every(isFree)) return [];
  const isWorthIt = (choice: Choice): boolean => rankOf(choice) < limit && isInStock(cluster, pool, choice);
  const canGo = (members: readonly Member[], type?: HetznerType): boolean =>
    !members.some(({ server }) => server.protection.delete) && !isAnythingBoundTo(cluster.view, members, type);

  const type = typesOnSale(cluster, pool)
    .filter((each) => !isInPlace(each, pool) && isWorthIt(each))
    .sort((a, b) => rankOf(a) - rankOf(b))
    .find((each) => !judge.breachOf(each) && canGo(changedBy(each, pool), each));
  const counts = otherCounts(cluster, pool)
    .map((count) => ({ count }))
    .filter(isWorthIt);
  const count = firstOf(counts, (each) => !judge.breachOf(each) && canGo(recounted(pool, each.count).removed));
  return [type ?? [], count ?? []].flat();
}

/** In rising order. A pool keeps the two nodes, or three control planes, with which it can lose one. */
function otherCounts(cluster: Cluster & Market, pool: readonly Member[]): number[] {
  const isUniform = new Set(pool.map(({ server }) => server.server_type.name)).size === 1;
  if (!isUniform || cluster.absent.some((server) => server.pool === pool[0]?.pool)) return [];
  const most = hasDeprecatedType(cluster, pool) ? pool.length : 2 * pool.length + 1;
  const counts = Array.from({ length: most }, (_, index) => index + 1).filter((count) => count !== pool.length);
  if (pool[0]?.role === 'worker') return counts.filter((count) => count >= 2);
  const others = cluster.members.filter(({ role }) => role === 'control-plane').length - pool.length;
  return counts.filter(
    (count) => (count + others) % 2 === 1 && count + others >= 3 && count + others <= MOST_CONTROL_PLANES,
  );
}

/** If a count is enough, so is any larger one, so a binary search avoids simulating every count of a large pool. */
function firstOf<T>(rising: readonly T[], passes: (item: T) => boolean): T | undefined {
  let [low, high] = [0, rising.length];
  while (low < high) {
    // The last count is tried first, because it usually fails too.
    const middle = high === rising.length ? high - 1 : (low + high) >> 1;
    if (passes(rising[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return rising[high];
}
