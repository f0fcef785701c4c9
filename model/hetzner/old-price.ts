import type { Concern } from '../consent/concern.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import { difference, formatAmount, formatChange } from './cost.js';
import { PRICE_RISE_DAY } from './price-rise.js';
import { hasOwnPrice, type Price, type PriceChange } from './prices.js';

interface PricedServer {
  readonly name: string;
  readonly type: string;
  readonly price: Price;
  /** Absent while no type has been chosen. */
  readonly change?: PriceChange & { readonly to: string };
}

/** One warning for each group of servers that would lose the same price. */
export function oldPriceConcerns(
  servers: readonly PricedServer[],
  currency: string,
  cause = 'A change of type',
): Concern[] {
  const groups = groupBy(
    servers.filter(({ price }) => hasOwnPrice(price)),
    ({ type, price, change }) => JSON.stringify([type, price, change]),
  );
  return [...groups.values()].flatMap((group) =>
    group.slice(0, 1).map(({ name, type, price, change }): Concern => {
      const names = listed(group.map((server) => server.name));
      const each = group.length > 1 ? ' each' : '';
      const effect = change ? ` ${describeChange(change, each)}` : '';
      return {
        rule: 'old-price',
        severity: 'warning',
        message: `${names}: ${describePrice(type, price, currency)}${effect} ${cause} loses that price permanently, and going back will not restore it.`,
        remedy:
          price.basis === 'stated'
            ? undefined
            : `Your invoice has the real price. To state it, put "prices: { ${name}: { ${type}: PRICE } }" in rescale.yaml.`,
      };
    }),
  );
}

function describePrice(type: string, { basis, list, likely, backups }: Price, currency: string): string {
  const amount = `${formatAmount(likely?.net)} ${currency} per month net${backups ? ' with backups' : ''}`;
  const listedAt = `the list price is ${formatAmount(list?.net)}`;
  if (basis === 'stated') return `rescale.yaml says that this ${type} costs ${amount}; ${listedAt}.`;
  const old = `this ${type} probably still has its price from before ${PRICE_RISE_DAY}`;
  return likely ? `${old}, ${amount}; ${listedAt}.` : `${old}, which is not known; ${listedAt}.`;
}

function describeChange({ before, after, likelyChange, to }: PriceChange & { to: string }, each: string): string {
  const byList = formatChange(difference(before.list, after.list)?.net);
  const cost = `As ${to} it would cost ${formatAmount(after.list?.net)}`;
  return likelyChange
    ? `${cost}, so the likely change is ${formatChange(likelyChange.net)}${each}, where the list prices say ${byList}.`
    : `${cost}. The list prices say ${byList}${each}, but the real change is unknown, and probably higher.`;
}
