import type { HetznerType } from './objects.js';

/** A monthly amount in the account's currency. */
export interface Cost {
  readonly net: number;
  readonly gross: number;
}

export function monthlyCost(type: HetznerType, location: string): Cost | undefined {
  const price = type.prices.find((candidate) => candidate.location === location)?.price_monthly;
  return price && { net: Number(price.net), gross: Number(price.gross) };
}

export function costChange(from: HetznerType, to: HetznerType, location: string): Cost | undefined {
  return difference(monthlyCost(from, location), monthlyCost(to, location));
}

export function difference(before: Cost | undefined, after: Cost | undefined): Cost | undefined {
  return totalCost([after, scaled(before, -1)]);
}

/** Unknown if any part is: a total that leaves a node out would mislead. */
export function totalCost(costs: readonly (Cost | undefined)[]): Cost | undefined {
  const known = costs.filter((cost) => cost !== undefined);
  if (known.length < costs.length) return undefined;
  // Hetzner's prices have at most four significant decimals; the rest is floating-point noise.
  const sum = (part: keyof Cost): number => Number(known.reduce((total, cost) => total + cost[part], 0).toFixed(4));
  return { net: sum('net'), gross: sum('gross') };
}

export function scaled(cost: Cost | undefined, factor: number): Cost | undefined {
  return totalCost([cost && { net: cost.net * factor, gross: cost.gross * factor }]);
}

export function formatAmount(amount: number | undefined): string {
  return amount?.toFixed(2) ?? 'unknown';
}

export function formatChange(amount: number | undefined): string {
  return amount === undefined ? 'unknown' : `${amount < 0 ? '' : '+'}${amount.toFixed(2)}`;
}
