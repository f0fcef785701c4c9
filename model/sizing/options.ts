import { type Cost, difference, totalCost } from '../hetzner/cost.js';
import { type HetznerType, type Pricing, stockOf } from '../hetzner/objects.js';
import { priceChange } from '../hetzner/prices.js';
import { isDownsize } from '../hetzner/server-types.js';
import { asServerType, canBecome, isSoldIn, type WayBack, wayBackFrom } from '../hetzner/type-choices.js';
import { shareOf, worstOf } from './demand.js';
import type { Judge } from './judge.js';
import type { Member, Resource } from './member.js';

const MOST_OPTIONS = 3;

export interface Market {
  readonly types: readonly HetznerType[];
  readonly pricing: Pricing;
}

/** A size that meets every rule. */
export interface Option {
  /** `successor` is the cheapest type that is at least as large as a deprecated one. */
  readonly kind: 'keep' | 'resize' | 'successor';
  /** Absent for keeping the nodes as they are. */
  readonly type?: string;
  readonly cores?: number;
  readonly memoryGb?: number;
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

/** What the pool would cost a month as this type, or as it is. */
export function costAs(
  { pricing }: Market,
  pool: readonly Member[],
  type: HetznerType | undefined,
): Record<'list' | 'likely', Cost | undefined> {
  const prices = pool.map(({ server, price }) => (type ? priceChange(server, price, type, pricing).after : price));
  return { list: totalCost(prices.map(({ list }) => list)), likely: totalCost(prices.map(({ likely }) => likely)) };
}

/** The types that each node of the pool has or can get new, leaving out those that Hetzner is about to withdraw. */
export function typesOnSale({ types }: Market, pool: readonly Member[]): HetznerType[] {
  return types
    .filter((type) => changedBy(type, pool).length > 0)
    .filter((type) =>
      changedBy(type, pool).every(
        ({ server }) =>
          type.architecture === server.server_type.architecture &&
          isSoldIn(server.location.name, type) &&
          !isDeprecatedIn(server.location.name, type),
      ),
    );
}

export function isInPlace(type: HetznerType, pool: readonly Member[]): boolean {
  return changedBy(type, pool).every(({ server }) => canBecome(server, type));
}

export function hasDeprecatedType({ types }: Market, pool: readonly Member[]): boolean {
  return pool.some(({ server: { server_type: own, location } }) => {
    const listing = types.find(({ name }) => name === own.name);
    return !listing || !isSoldIn(location.name, listing) || isDeprecatedIn(location.name, listing);
  });
}

/** Up to three, by their likely cost. `smaller` is the type that makes the pool too large, which is shown even if it saves nothing. */
export function optionsFor(market: Market, judge: Judge, smaller: HetznerType | undefined): Option[] {
  const { pool } = judge;
  // A price that is not known is ranked as the list's, which is the most that it can be.
  const rankOf = (type: HetznerType | undefined): number => {
    const { likely, list } = costAs(market, pool, type);
    return (likely ?? list)?.net ?? (type ? Infinity : 0);
  };
  const candidates = [undefined, ...typesOnSale(market, pool).filter((type) => isInPlace(type, pool))]
    .map((type) => ({ type, rank: rankOf(type) }))
    .sort((a, b) => a.rank - b.rank);
  type Candidate = (typeof candidates)[number];
  const cheapest = (test: (candidate: Candidate) => boolean): Candidate | undefined =>
    candidates.find((candidate) => test(candidate) && !judge.breachOf(candidate.type));

  const keep = cheapest(({ type }) => type === undefined);
  const successor = hasDeprecatedType(market, pool)
    ? cheapest(({ type }) => type !== undefined && !isSmaller(type, pool))
    : undefined;
  const wanted = [
    cheapest(() => true),
    keep,
    cheapest(({ type }) => isInStock(type, pool)),
    successor,
    cheapest(({ type }) => type !== undefined && type === smaller),
  ];
  const chosen = new Set([...new Set(wanted.filter((each) => each !== undefined))].slice(0, MOST_OPTIONS));
  while (chosen.size < MOST_OPTIONS) {
    // Nobody needs a dearer type for a pool that can stay as it is.
    const next = cheapest((candidate) => !chosen.has(candidate) && candidate.rank <= (keep?.rank ?? Infinity));
    if (!next) break;
    chosen.add(next);
  }
  return candidates
    .filter((candidate) => chosen.has(candidate))
    .map((candidate) => ({
      ...optionOf(market, judge, candidate.type),
      ...(candidate === successor && { kind: 'successor' }),
    }));
}

function optionOf(market: Market, judge: Judge, type: HetznerType | undefined): Option {
  const { pool } = judge;
  const [before, after] = [costAs(market, pool, undefined), costAs(market, pool, type)];
  const loads = judge.loadsOf(type);
  const headroom = (name: Resource): number | undefined => {
    const worst = worstOf(loads.filter(({ resource }) => resource === name));
    return worst && Number((1 - shareOf(worst)).toFixed(3));
  };
  const waysBack =
    type &&
    changedBy(type, pool).map(({ server, keepDisk }) => {
      const wayBack = wayBackFrom(server, type, market.types);
      if (wayBack !== 'keep-disk') return wayBack;
      return keepDisk ? 'yes' : judge.needsDisk() ? 'no' : wayBack;
    });
  const none = { net: 0, gross: 0 };
  return {
    kind: type ? 'resize' : 'keep',
    ...(type && { type: type.name, cores: type.cores, memoryGb: type.memory }),
    headroom: { memory: headroom('memory'), cpu: headroom('cpu') },
    monthlyCost: after.likely,
    likelyChange: type ? difference(before.likely, after.likely) : none,
    listChange: type ? difference(before.list, after.list) : none,
    inStock: isInStock(type, pool),
    wayBack: (['no', 'keep-disk', 'yes'] as const).find((worst) => waysBack?.includes(worst)),
    downsize: type !== undefined && isSmaller(type, pool),
  };
}

function isSmaller(type: HetznerType, pool: readonly Member[]): boolean {
  return pool.some(({ server }) => isDownsize(asServerType(server.server_type), asServerType(type)));
}

function isInStock(type: HetznerType | undefined, pool: readonly Member[]): boolean {
  return !type || changedBy(type, pool).every(({ server }) => stockOf(type, server.location.name) === 'available');
}

function isDeprecatedIn(location: string, type: HetznerType): boolean {
  return Boolean(type.locations.find(({ name }) => name === location)?.deprecation);
}

function changedBy(type: HetznerType, pool: readonly Member[]): Member[] {
  return pool.filter(({ server }) => server.server_type.name !== type.name);
}
