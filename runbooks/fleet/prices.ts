import type { Cloud } from '../../clients/hetzner/port.js';
import type { HetznerServer, Pricing } from '../../model/hetzner/objects.js';
import { PRICE_RISE } from '../../model/hetzner/price-rise.js';
import { isFromBeforeRise, type Price, priceOf } from '../../model/hetzner/prices.js';
import type { Settings } from '../../model/settings/settings.js';
import { mapInParallel } from '../../model/util/parallel.js';
import { didYouMean } from '../../model/util/suggest.js';
import type { Fleet, ManagedNode } from './fleet.js';
import { attempt } from './reader.js';
import { namesOf } from './select.js';

type Billed = Pick<ManagedNode, 'name' | 'server' | 'lastResize'> & Partial<Pick<ManagedNode, 'nodeName' | 'poolKey'>>;

/** The part of a session that is needed here. */
interface Biller {
  readonly hetzner: Cloud;
  readonly settings: Settings;
  readonly emit: (event: { readonly type: 'notice'; readonly message: string }) => void;
}

const SERVERS_AT_ONCE = 8;

/** Each node with what its server probably costs now. It asks Hetzner only about servers that may have an old price. */
export function withPrices<Node extends Billed>(
  { hetzner, settings }: Biller,
  nodes: readonly Node[],
  pricing: Pricing,
): Promise<(Node & { readonly price: Price })[]> {
  const wasResized = async ({ server, lastResize }: Billed): Promise<boolean> =>
    (lastResize !== undefined && Date.parse(lastResize.at) >= Date.parse(PRICE_RISE)) ||
    // If Hetzner does not answer, keep assuming the old price.
    (await attempt(() => hetzner.hasChangedTypeSince(server.id, PRICE_RISE))).value === true;
  return mapInParallel(nodes, SERVERS_AT_ONCE, async (node) => {
    const stated = statedPrice(settings, namesOf(node), node.server);
    const wasResizedSinceRise = stated === undefined && isFromBeforeRise(node.server) && (await wasResized(node));
    return { ...node, price: priceOf(node.server, pricing, { stated, wasResizedSinceRise }) };
  });
}

/** A misspelt name would leave the operator trusting a figure that is not in use. */
export function noticeUnusedPrices({ settings, emit }: Biller, { nodes, otherServers, types }: Fleet): void {
  const known = [...new Set([...nodes.flatMap(namesOf), ...otherServers.map(({ name }) => name)])];
  for (const name of Object.keys(settings.prices ?? {}).filter((each) => !known.includes(each))) {
    const message = `The prices in rescale.yaml name "${name}", which is not a node or pool.${didYouMean(name, known)}`;
    emit({ type: 'notice', message });
  }
  const typeNames = [...types, ...nodes.map(({ server }) => server.server_type)].map(({ name }) => name);
  const stated = new Set(Object.values(settings.prices ?? {}).flatMap((byType) => Object.keys(byType)));
  for (const type of [...stated].filter((each) => !typeNames.includes(each.toLowerCase()))) {
    emit({
      type: 'notice',
      message: `The prices in rescale.yaml name "${type}", which is not a server type.${didYouMean(type, typeNames)}`,
    });
  }
}

/** The most exact name wins. A price is for one type, so that it lapses when the server is resized. */
function statedPrice({ prices = {} }: Settings, names: readonly string[], server: HetznerServer): number | undefined {
  return names
    .flatMap((name) => (Object.hasOwn(prices, name) ? Object.entries(prices[name] ?? {}) : []))
    .find(([type]) => type.toLowerCase() === server.server_type.name)?.[1];
}
