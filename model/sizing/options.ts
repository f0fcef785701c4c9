import { type Cost, difference } from '../hetzner/cost.js';
import type { HetznerType } from '../hetzner/objects.js';
import { isDownsize } from '../hetzner/server-types.js';
import { asServerType, type WayBack, wayBackFrom } from '../hetzner/type-choices.js';
import { shareOf, worstOf } from './demand.js';
import type { Cluster, Judge } from './judge.js';
import { changedBy, costAs, hasDeprecatedType, isInPlace, isInStock, type Market, typesOnSale } from './market.js';
import { type Choice, isCount, type Member, type Resource } from './member.js';
import { choicesOfNewServers } from './new-servers.js';

const MOST_OPTIONS = 3;
/**
 * Creating or deleting servers is more work and risk, so it must cost less than this share of the best in-place option.
 */
const WORTH_NEW_SERVERS = 0.9;

/** A size that meets every rule. */
export interface Option {
  /** `successor` is the cheapest type that is at least as large as a deprecated one. `replace` takes new servers. */
  readonly kind: 'keep' | 'resize' | 'successor' | 'replace' | 'scale';
  /** Absent for keeping the nodes as they are. */
  readonly type?: string;
  readonly cores?: number;
  readonly memoryGb?: number;
  /** Set only if it differs from the pool's. */
  readonly architecture?: string;
  /** The number of nodes, for `scale`. */
  readonly count?: number;
  /** The share of allocatable that the measured use leaves free, with one node gone where the pool has several. */
  readonly headroom: Readonly<Record<Resource, number | undefined>>;
  /** Of the whole pool, with backups and older prices. Each is absent if it is not known. */
  readonly monthlyCost: Cost | undefined;
  readonly likelyChange: Cost | undefined;
  readonly listChange: Cost | undefined;
  readonly inStock: boolean;
  readonly wayBack?: WayBack;
  readonly downsize: boolean;
}

/**
 * Up to three, by their likely cost, and always with the best that keeps the servers. `smaller` is the type that makes the
 * pool too large, which is shown even if it saves nothing.
 */
export function choicesFor(
  cluster: Cluster & Market,
  judge: Judge,
  smaller: HetznerType | undefined,
): { readonly choice: Choice | undefined; readonly option: Option }[] {
  const { pool } = judge;
  // An unknown price is ranked as the list price, which is the most that it can be.
  const rankOf = (choice: Choice | undefined): number => {
    const { likely, list } = costAs(cluster, pool, choice);
    return (likely ?? list)?.net ?? (choice ? Infinity : 0);
  };
  const candidates = [undefined, ...typesOnSale(cluster, pool).filter((type) => isInPlace(type, pool))]
    .map((choice) => ({ choice, rank: rankOf(choice) }))
    .sort(byRank);
  const cheapest = (test: (candidate: Candidate<HetznerType>) => boolean): Candidate<HetznerType> | undefined =>
    candidates.find((candidate) => test(candidate) && !judge.breachOf(candidate.choice));

  const keep = cheapest(({ choice }) => choice === undefined);
  const inStock = cheapest(({ choice }) => isInStock(cluster, pool, choice));
  const successor = hasDeprecatedType(cluster, pool)
    ? cheapest(({ choice }) => choice !== undefined && !isSmaller(choice, pool))
    : undefined;
  const [renewal, otherRenewal] = choicesOfNewServers(
    cluster,
    judge,
    rankOf,
    (inStock?.rank ?? Infinity) * WORTH_NEW_SERVERS,
  )
    .map((choice) => ({ choice, rank: rankOf(choice) }))
    .sort(byRank);
  const wanted = [
    cheapest(() => true),
    renewal,
    keep,
    inStock,
    successor,
    otherRenewal,
    cheapest(({ choice }) => choice !== undefined && choice === smaller),
  ];
  const chosen = new Set(
    [...new Set<Candidate<Choice>>(wanted.filter((each) => each !== undefined))].slice(0, MOST_OPTIONS),
  );
  while (chosen.size < MOST_OPTIONS) {
    // A pool that can stay as it is does not need a more expensive type.
    const next = cheapest((candidate) => !chosen.has(candidate) && candidate.rank <= (keep?.rank ?? Infinity));
    if (!next) break;
    chosen.add(next);
  }
  return [...candidates, renewal ?? [], otherRenewal ?? []]
    .flat()
    .filter((candidate) => chosen.has(candidate))
    .sort(byRank)
    .map((candidate) => ({
      choice: candidate.choice,
      option: { ...optionOf(cluster, judge, candidate.choice), ...(candidate === successor && { kind: 'successor' }) },
    }));
}

interface Candidate<Kind> {
  readonly choice: Kind | undefined;
  readonly rank: number;
}

function byRank(a: Candidate<Choice>, b: Candidate<Choice>): number {
  return a.rank - b.rank;
}

function optionOf(market: Market, judge: Judge, choice: Choice | undefined): Option {
  const { pool } = judge;
  const [before, after] = [costAs(market, pool, undefined), costAs(market, pool, choice)];
  const loads = judge.loadsOf(choice);
  const headroom = (name: Resource): number | undefined => {
    const worst = worstOf(loads.filter(({ resource }) => resource === name));
    return worst && Number((1 - shareOf(worst)).toFixed(3));
  };
  const type = isCount(choice) ? pool[0]?.server.server_type : choice;
  const kind = !choice ? 'keep' : isCount(choice) ? 'scale' : isInPlace(choice, pool) ? 'resize' : 'replace';
  const movesArchitecture = pool.some(({ server }) => server.server_type.architecture !== type?.architecture);
  const none = { net: 0, gross: 0 };
  return {
    kind,
    ...(type && { type: type.name, cores: type.cores, memoryGb: type.memory }),
    ...(type && movesArchitecture && { architecture: type.architecture }),
    ...(isCount(choice) && { count: choice.count }),
    headroom: { memory: headroom('memory'), cpu: headroom('cpu') },
    monthlyCost: after.likely,
    likelyChange: choice ? difference(before.likely, after.likely) : none,
    listChange: choice ? difference(before.list, after.list) : none,
    inStock: isInStock(market, pool, choice),
    wayBack: choice && wayBackOf(market, judge, choice),
    downsize: isCount(choice) ? choice.count < pool.length : choice !== undefined && isSmaller(choice, pool),
  };
}

function wayBackOf(market: Market, judge: Judge, choice: Choice): WayBack | undefined {
  const { pool } = judge;
  // New servers can be of any type that is sold.
  if (isCount(choice) || !isInPlace(choice, pool)) return hasDeprecatedType(market, pool) ? 'no' : 'yes';
  const waysBack = changedBy(choice, pool).map(({ server, keepDisk }) => {
    const wayBack = wayBackFrom(server, choice, market.types);
    if (wayBack !== 'keep-disk') return wayBack;
    return keepDisk ? 'yes' : judge.needsDisk() ? 'no' : wayBack;
  });
  return (['no', 'keep-disk', 'yes'] as const).find((worst) => waysBack.includes(worst));
}

function isSmaller(type: HetznerType, pool: readonly Member[]): boolean {
  return pool.some(({ server }) => isDownsize(asServerType(server.server_type), asServerType(type)));
}
