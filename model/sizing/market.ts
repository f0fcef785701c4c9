// What Hetzner would sell a pool, and for how much.
import { type Cost, totalCost } from '../hetzner/cost.js';
import { type HetznerType, type Pricing, stockOf } from '../hetzner/objects.js';
import { priceChange } from '../hetzner/prices.js';
import { canBecome, isSoldIn } from '../hetzner/type-choices.js';
import { type Choice, isCount, type Member, recounted } from './member.js';

export interface Market {
  readonly types: readonly HetznerType[];
  readonly pricing: Pricing;
}

/** What the pool would cost per month with this choice, or as it is. */
export function costAs(
  { types, pricing }: Market,
  pool: readonly Member[],
  choice: Choice | undefined,
): Record<'list' | 'likely', Cost | undefined> {
  const priced = ({ server, price }: Member, type: HetznerType | undefined): Member['price'] =>
    type ? priceChange(server, price, type, pricing).after : price;
  const prices = isCount(choice) ? [] : pool.map((member) => priced(member, choice));
  if (isCount(choice)) {
    const { removed, model, copies } = recounted(pool, choice.count);
    prices.push(...pool.filter((member) => !removed.includes(member)).map(({ price }) => price));
    // A new server pays the list price, whatever the one beside it pays.
    const list =
      model && types.some(({ name }) => name === model.server.server_type.name) ? model.price.list : undefined;
    for (let copy = 0; model && copy < copies; copy++) prices.push({ ...model.price, list, likely: list });
  }
  return { list: totalCost(prices.map(({ list }) => list)), likely: totalCost(prices.map(({ likely }) => likely)) };
}

/** The types that each node of the pool has or can get new, leaving out those that Hetzner is about to withdraw. */
export function typesOnSale({ types }: Market, pool: readonly Member[]): HetznerType[] {
  return types
    .filter((type) => changedBy(type, pool).length > 0)
    .filter((type) =>
      changedBy(type, pool).every(
        ({ server: { location } }) => isSoldIn(location.name, type) && !isDeprecatedIn(location.name, type),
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

/** Whether the servers that this choice orders or changes can be had now. */
export function isInStock({ types }: Market, pool: readonly Member[], choice: Choice | undefined): boolean {
  const has = (type: HetznerType | undefined, { server }: Member): boolean =>
    type !== undefined && stockOf(type, server.location.name) === 'available';
  if (!isCount(choice)) return !choice || changedBy(choice, pool).every((member) => has(choice, member));
  const { model, copies } = recounted(pool, choice.count);
  const listing = types.find(({ name }) => name === model?.server.server_type.name);
  return !model || copies === 0 || has(listing, model);
}

export function changedBy(type: HetznerType, pool: readonly Member[]): Member[] {
  return pool.filter(({ server }) => server.server_type.name !== type.name);
}

function isDeprecatedIn(location: string, type: HetznerType): boolean {
  return Boolean(type.locations.find(({ name }) => name === location)?.deprecation);
}
