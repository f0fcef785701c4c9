import type { Concern } from '../../../model/consent/concern.js';
import { type Cost, difference, monthlyCost, totalCost } from '../../../model/hetzner/cost.js';
import type { HetznerType } from '../../../model/hetzner/objects.js';
import { oldPriceConcerns } from '../../../model/hetzner/old-price.js';
import { type Price, priceChange } from '../../../model/hetzner/prices.js';
import type { PlannedNode, RunPlan, Shape } from '../../engine/events.js';
import type { Session } from '../../engine/session.js';
import { withPrices } from '../../fleet/prices.js';
import type { MoveList } from './move-list.js';
import { leavingIn, type Move, roleIn, seatOf } from './moves.js';

const FREE: Cost = { net: 0, gross: 0 };

/** The moves as the operator sees them before agreeing, with a warning for each old price that would be lost. */
export async function describeMoves(
  session: Session,
  list: MoveList,
): Promise<{ plan: Omit<RunPlan, 'concerns'>; concerns: Concern[] }> {
  const { fleet, moves, roster } = list;
  const { context, server } = await session.kubernetes.identity();
  const targets = leavingIn(moves);
  const priced = await withPrices(session, targets, fleet.pricing);
  const nodes = moves.map((move) =>
    describeMove(list, move, priced.find(({ address }) => move.kind === 'retire' && address === move.address)?.price),
  );
  const losing = priced.flatMap(({ name, server: { server_type: type }, price, address }) => {
    const to = moves.flatMap((move) =>
      move.kind === 'retire' && move.address === address ? (move.successor?.type ?? []) : [],
    )[0];
    return to === undefined ? [] : { name, type: type.name, price };
  });
  const plan = {
    cluster: { context, server },
    nodes,
    currency: fleet.pricing.currency,
    monthlyChange: totalCost(nodes.map(({ monthlyChange }) => monthlyChange)),
    likelyChange: totalCost(nodes.map(({ price }) => price?.likelyChange)),
    ...roster.describe(),
  };
  return { plan, concerns: oldPriceConcerns(losing, fleet.pricing.currency, 'A replacement') };
}

function describeMove({ fleet, moves }: MoveList, move: Move, paid: Price | undefined): PlannedNode {
  const old = move.kind === 'retire' ? move.target?.server : undefined;
  const seat = seatOf(move);
  // A spare that does not exist yet has no server to describe, so its seat is used.
  const spare =
    move.kind === 'retire' && !old ? moves.map(seatOf).find((each) => each?.address === move.address) : undefined;
  const typeNamed = (name: string | undefined): HetznerType | undefined =>
    fleet.types.find((type) => type.name === name);
  const listPrice = (type: HetznerType | undefined, location = ''): Price => {
    const list = type && monthlyCost(type, location);
    return { basis: 'list', list, likely: list, backups: false };
  };
  const nothing: Price = { basis: 'list', list: FREE, likely: FREE, backups: false };
  const before = paid ?? (spare ? listPrice(typeNamed(spare.type), spare.location) : nothing);
  const to = typeNamed(seat?.type);
  const withBackups =
    old && paid && to && to.name !== old.server_type.name ? priceChange(old, paid, to, fleet.pricing).after : undefined;
  const after = seat ? (withBackups ?? listPrice(to, seat.location)) : nothing;
  const shapeOf = (name = 'unknown', type = typeNamed(name), diskGb = type?.disk ?? 0): Shape => ({
    type: name,
    cores: type?.cores ?? 0,
    memoryGb: type?.memory ?? 0,
    diskGb,
  });
  const leaving = old
    ? shapeOf(old.server_type.name, old.server_type, old.primary_disk_size)
    : shapeOf((spare ?? seat)?.type);
  const listBefore = old ? monthlyCost(old.server_type, old.location.name) : before.list;
  return {
    node: move.kind === 'add' ? move.seat.label : move.label,
    serverId: old?.id ?? 0,
    role: roleIn(move),
    work: move.kind === 'add' ? 'add' : seat ? 'replace' : 'retire',
    ...(move.kind === 'retire' && seat && { successor: seat.label }),
    reasons: [],
    before: leaving,
    after: seat ? shapeOf(seat.type) : leaving,
    keepDisk: false,
    monthlyChange: difference(listBefore, seat ? listPrice(to, seat.location).list : FREE),
    price: { before, after, likelyChange: difference(before.likely, after.likely) },
    stopsApi: false,
  };
}
