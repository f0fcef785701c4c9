// Which pods find a node whatever order the scheduler takes them in, and whichever nodes it picks. A pod that waits is
// tried again, so it stays Pending only if every node is closed to it once the others have landed.
import type { Pod } from '../kube/objects.js';
import { groupBy } from '../util/group.js';
import { crowdingFilters } from './filters.js';
import { affinityFilter, anchorsOf, attracts } from './neighbours.js';
import { passes } from './node-filters.js';
import type { Occupancy } from './occupancy.js';
import { affinityTermsOf } from './pod-index.js';
import type { Room } from './room.js';
import { skewsOf } from './spread.js';
import { Contender, crowdingThreats, spreadThreats, type Threat } from './threats.js';

/** A margin for sums of fractions. */
const ROUNDING = 1e-9;
const FEW_ROOMS = 5;

/** The pods that look for a node while `home` is drained, before any of them has one. */
export class Contest {
  readonly #contenders = new Map<Pod, Contender>();
  /** For each pod, the other nodes that have room for it now. */
  readonly #open = new Map<Pod, Room[]>();
  readonly #sure = new Map<Contender, boolean>();

  constructor(
    suitable: ReadonlyMap<Pod, readonly Room[]>,
    home: Room,
    private readonly cluster: Occupancy,
  ) {
    const emptying = new Set(cluster.terminating.map((pod) => cluster.roomOf(pod)));
    for (const [pod, rooms] of suitable) {
      const filters = crowdingFilters(pod, cluster);
      const open = rooms.filter((room) => passes(filters, room));
      const reach = new Set(open);
      if (emptying.size > 0) for (const room of rooms) if (emptying.has(room)) reach.add(room);
      if (reach.size > 0) this.#contenders.set(pod, new Contender(pod, cluster.needsOf(pod), reach));
      this.#open.set(
        pod,
        open.filter((room) => room !== home),
      );
    }
  }

  isSure(pod: Pod): boolean {
    const contender = this.#contenders.get(pod);
    if (!contender) return false;
    if (!this.#sure.has(contender)) {
      // Pods that wait for each other prove nothing.
      this.#sure.set(contender, false);
      this.#sure.set(contender, this.#prove(contender));
    }
    return this.#sure.get(contender) === true;
  }

  reachOf(pod: Pod): Room[] {
    return [...(this.#contenders.get(pod)?.reach ?? [])];
  }

  #prove(contender: Contender): boolean {
    const { pod } = contender;
    const open = this.#open.get(pod) ?? [];
    const rivals = [...this.#contenders.values()].filter((other) => other !== contender);
    const keepsOneOf = (rooms: readonly Room[]): boolean => keepsOne(contender, rooms, rivals, this.cluster);
    const terms = affinityTermsOf(pod);
    if (terms.length === 0) return keepsOneOf(open);

    const leaders = rivals.filter((rival) => attracts(rival.pod, pod, this.cluster));
    const affinity = affinityFilter(pod, this.cluster);
    const isSettled = leaders.length === 0 || anchorsOf(pod, this.cluster).length > 0;
    if (isSettled && keepsOneOf(open.filter((room) => !affinity(room)))) return true;
    // It can also follow a pod that is sure to move, if it finds room wherever that one goes.
    const beside = ({ labels }: Room): Room[] =>
      open.filter((room) => terms.every(({ topologyKey: key }) => key in labels && room.labels[key] === labels[key]));
    return leaders.some(
      (leader) =>
        !this.cluster.pending.has(leader.pod) &&
        this.isSure(leader.pod) &&
        [...leader.reach].every((room) => keepsOneOf(beside(room))),
    );
  }
}

/** Whether one of these nodes stays open to a pod, wherever its rivals land. */
function keepsOne(
  contender: Contender,
  rooms: readonly Room[],
  rivals: readonly Contender[],
  cluster: Occupancy,
): boolean {
  const crowding = crowdingThreats(contender, rivals, cluster);
  const spreads = skewsOf(contender.pod, cluster).map((skew) => ({ skew, floor: skew.floor() }));
  const threatsTo = (room: Room, counted = spreads): Threat[] => [
    ...counted.flatMap(({ skew, floor }) => spreadThreats(skew, floor, room, rivals)),
    ...crowding(room),
  ];
  const isWithinSkew = (room: Room): boolean => spreads.every(({ skew, floor }) => skew.slack(room, floor) >= 0);
  const staysOpen = (some: readonly Room[]): boolean =>
    cannotAllClose(new Map(some.filter(isWithinSkew).map((room) => [room, threatsTo(room)])));
  const isSafe = (room: Room): boolean => isWithinSkew(room) && threatsTo(room).length === 0;
  // A proof for one node or a few is one for all, and on a large cluster it is much quicker.
  if (rooms.length > FEW_ROOMS) {
    if (isSafe(rooms.reduce((best, room) => (room.emptiness > best.emptiness ? room : best)))) return true;
    if (staysOpen(rooms.toSorted((a, b) => b.emptiness - a.emptiness).slice(0, FEW_ROOMS))) return true;
  }
  if (rooms.some(isSafe)) return true;

  // A spread never closes its emptiest domain. So if the pod stays Pending, that domain has no otherwise safe node.
  for (const spread of spreads) {
    const others = spreads.filter((other) => other !== spread);
    spread.floor = spread.skew.floor(rooms.filter((room) => threatsTo(room, others).length === 0));
  }
  return staysOpen(rooms);
}

/**
 * A pigeonhole bound. Give each node a price, and each rival a budget: the most that it contributes to closing nodes
 * from any one place. If all budgets together are less than all prices, one node stays open. That holds for any prices,
 * so we try two sets.
 */
function cannotAllClose(threats: ReadonlyMap<Room, readonly Threat[]>): boolean {
  if ([...threats.values()].some((some) => some.length === 0)) return true;
  const byEffort = (some: readonly Threat[]): number =>
    Math.min(...some.map(({ threshold, total }) => threshold / total));
  return [byEffort, () => 1].some((priceOf) => {
    const nodes = [...threats].map(([room, some]) => ({ room, threats: some, price: priceOf(some) }));
    const keys = new Set(nodes.flatMap((node) => node.threats.map(({ topologyKey }) => topologyKey)));
    return sum([...keys].map((key) => mostPaid(nodes, key))) < sum(nodes.map(({ price }) => price)) - ROUNDING;
  });
}

/** Each rival lands in one domain of a topology. */
function mostPaid(nodes: readonly { room: Room; threats: readonly Threat[]; price: number }[], key: string): number {
  const best = new Map<Contender, number>();
  for (const domain of groupBy(nodes, ({ room }) => room.labels[key] ?? room.name).values()) {
    const shares = new Map<Contender, number>();
    for (const { threshold, amounts, topologyKey } of domain.flatMap(({ threats }) => threats)) {
      if (topologyKey !== key) continue;
      for (const [rival, amount] of amounts) raise(shares, rival, Math.min(amount / threshold, 1));
    }
    const price = sum(domain.map((node) => node.price));
    for (const [rival, share] of shares) raise(best, rival, share * price);
  }
  return sum([...best.values()]);
}

function raise(highest: Map<Contender, number>, rival: Contender, value: number): void {
  if (value > (highest.get(rival) ?? 0)) highest.set(rival, value);
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
