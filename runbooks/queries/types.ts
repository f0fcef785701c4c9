import type { Concern } from '../../model/consent/concern.js';
import { type Cost, scaled } from '../../model/hetzner/cost.js';
import { oldPriceConcerns } from '../../model/hetzner/old-price.js';
import { type Price, priceChange } from '../../model/hetzner/prices.js';
import { type TypeChoice, typeChoices } from '../../model/hetzner/type-choices.js';
import { groupBy } from '../../model/util/group.js';
import type { Shape } from '../engine/events.js';
import type { Session } from '../engine/session.js';
import { diskSetting } from '../fleet/disk-setting.js';
import { noticeUnusedPrices, withPrices } from '../fleet/prices.js';
import { readFleet } from '../fleet/read.js';
import { selectNodes } from '../fleet/select.js';

/** Nodes that have the same choices. */
export interface TypeGroup {
  readonly nodes: readonly string[];
  readonly location: string;
  readonly current: Shape;
  readonly price: Price;
  readonly choices: readonly PricedChoice[];
}

export interface PricedChoice extends TypeChoice {
  readonly price: Price;
  readonly likelyChange: Cost | undefined;
  /** For all nodes of the group. */
  readonly total: Cost | undefined;
}

export interface TypeChoices {
  readonly currency: string;
  readonly groups: readonly TypeGroup[];
  readonly concerns: readonly Concern[];
  /** What these nodes' configuration calls the setting that keeps a disk. */
  readonly diskSettings: readonly string[];
}

/** The `types` command: what each server can become, with stock and cost. It only reads. */
export async function readTypeChoices(session: Session, names: readonly string[]): Promise<TypeChoices> {
  const fleet = await readFleet(session);
  const { pricing } = fleet;
  noticeUnusedPrices(session, fleet);
  const nodes = await withPrices(session, selectNodes(fleet, { names }), pricing);
  const settings = new Set(nodes.map((node) => diskSetting(fleet, node)));
  const alike = groupBy(nodes, ({ server, price }) =>
    JSON.stringify([server.server_type.name, server.location.name, server.primary_disk_size, price]),
  );
  const groups = [...alike.values()].flatMap((members): TypeGroup[] =>
    members.slice(0, 1).map(({ server, price }) => {
      const { name: type, cores, memory: memoryGb } = server.server_type;
      return {
        nodes: members.map(({ name }) => name),
        location: server.location.name,
        current: { type, cores, memoryGb, diskGb: server.primary_disk_size },
        price,
        choices: typeChoices(server, fleet.types).map((choice) => {
          const to = fleet.types.find(({ name }) => name === choice.type);
          const { after, likelyChange } = priceChange(server, price, to, pricing);
          return { ...choice, price: after, likelyChange, total: scaled(after.likely, members.length) };
        }),
      };
    }),
  );
  const { currency } = pricing;
  const concerns = oldPriceConcerns(
    nodes.map(({ name, server, price }) => ({ name, type: server.server_type.name, price })),
    currency,
  );
  return { currency, groups, concerns, diskSettings: [...settings] };
}
