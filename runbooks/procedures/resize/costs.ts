import type { Concern } from '../../../model/consent/concern.js';
import { totalCost } from '../../../model/hetzner/cost.js';
import { oldPriceConcerns } from '../../../model/hetzner/old-price.js';
import { type PriceChange, priceChange } from '../../../model/hetzner/prices.js';
import { groupBy } from '../../../model/util/group.js';
import { resized } from '../../checks/check.js';
import type { PoolCost } from '../../engine/events.js';
import type { Job } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { Fleet } from '../../fleet/fleet.js';
import { noticeUnusedPrices, withPrices } from '../../fleet/prices.js';
import { poolOf } from '../../fleet/select.js';

export interface Costs {
  /** By server id, for each server of the pools that have a job. */
  readonly prices: ReadonlyMap<number, PriceChange>;
  /** The pools in which a type changes. */
  readonly pools: readonly PoolCost[];
  readonly concerns: readonly Concern[];
}

/** What these jobs would really do to the bill. */
export async function costsOf(session: Session, fleet: Fleet, jobs: readonly Job[]): Promise<Costs> {
  noticeUnusedPrices(session, fleet);
  const goals = new Map(resized(jobs).map(({ target, goal }) => [target.server.id, goal]));
  const touched = new Set(jobs.map(({ target }) => poolOf(target)));
  const members = fleet.nodes.filter((node) => touched.has(poolOf(node)));
  const nodes = (await withPrices(session, members, fleet.pricing)).map((node) => {
    const { server, price } = node;
    const goal = goals.get(server.id);
    return {
      ...node,
      goal,
      change: priceChange(server, price, goal ? goal.toType : server.server_type, fleet.pricing),
    };
  });
  const pools = [...groupBy(nodes, poolOf)].filter(([, some]) => some.some(({ goal }) => goal));
  const losing = nodes.flatMap(({ name, server, price, goal, change }) =>
    goal?.toType ? { name, type: server.server_type.name, price, change: { ...change, to: goal.to } } : [],
  );
  return {
    prices: new Map(nodes.map(({ server, change }) => [server.id, change])),
    pools: pools.map(([pool, some]) => ({
      pool,
      before: totalCost(some.map(({ change }) => change.before.likely)),
      after: totalCost(some.map(({ change }) => change.after.likely)),
      backups: some.some(({ price }) => price.backups),
    })),
    concerns: oldPriceConcerns(losing, fleet.pricing.currency),
  };
}
