// What a server really costs. Hetzner's API has only today's list, which applies to new orders and to changes of type.
import { type Cost, difference, monthlyCost, scaled } from './cost.js';
import type { HetznerServer, HetznerType, Pricing } from './objects.js';
import { earlierPrice, PRICE_RISE } from './price-rise.js';

/** `old` and `old-unknown` are likely, not certain: Hetzner may have forgotten a change of type. */
type PriceBasis = 'list' | 'old' | 'old-unknown' | 'stated';

/** The monthly cost of one server, with its backups if they are on. A figure that is not known is absent. */
export interface Price {
  readonly basis: PriceBasis;
  readonly list: Cost | undefined;
  readonly likely: Cost | undefined;
  readonly backups: boolean;
}

export interface PriceChange {
  readonly before: Price;
  readonly after: Price;
  readonly likelyChange: Cost | undefined;
}

export interface PriceEvidence {
  /** Net, for the type that the server has, and without backups. */
  readonly stated?: number | undefined;
  readonly wasResizedSinceRise: boolean;
}

export function isFromBeforeRise({ created }: HetznerServer): boolean {
  return created !== undefined && Date.parse(created) < Date.parse(PRICE_RISE);
}

export function priceOf(server: HetznerServer, pricing: Pricing, evidence: PriceEvidence): Price {
  const { server_type: type, location } = server;
  const listed = listPriceAs(server, type, pricing);
  const own = (basis: PriceBasis, net: number | undefined): Price => ({
    ...listed,
    basis,
    likely: scaled(
      net === undefined ? undefined : { net, gross: net * (1 + pricing.vatPercent / 100) },
      backupFactor(server, pricing),
    ),
  });
  if (evidence.stated !== undefined) return own('stated', evidence.stated);
  if (!isFromBeforeRise(server) || evidence.wasResizedSinceRise) return listed;
  const earlier = pricing.currency === 'EUR' ? earlierPrice(type.name, location.name) : undefined;
  return own(earlier === undefined ? 'old-unknown' : 'old', earlier);
}

/** A server that keeps its type keeps its price. Any other pays the list price from then on. */
export function priceChange(
  server: HetznerServer,
  before: Price,
  to: HetznerType | undefined,
  pricing: Pricing,
): PriceChange {
  if (to?.name === server.server_type.name) return { before, after: before, likelyChange: { net: 0, gross: 0 } };
  const after = listPriceAs(server, to, pricing);
  return { before, after, likelyChange: difference(before.likely, after.likely) };
}

/** Whether the server has a price other than the list price, which a change of type would end. */
export function hasOwnPrice({ basis, list, likely }: Price): boolean {
  return basis !== 'list' && (likely === undefined || likely.net !== list?.net);
}

function listPriceAs(server: HetznerServer, type: HetznerType | undefined, pricing: Pricing): Price {
  const list = scaled(type && monthlyCost(type, server.location.name), backupFactor(server, pricing));
  return { basis: 'list', list, likely: list, backups: Boolean(server.backup_window) };
}

function backupFactor(server: HetznerServer, { backupPercent }: Pricing): number {
  return server.backup_window ? 1 + backupPercent / 100 : 1;
}
