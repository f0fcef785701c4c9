// The ways in which pods that look for a node at the same time can close a node to one of them.
import type { Pod } from '../kube/objects.js';
import { type Needs, portsClash } from './needs.js';
import { keysApart } from './neighbours.js';
import type { Occupancy } from './occupancy.js';
import type { Room } from './room.js';
import type { Skew } from './spread.js';

/** A pod that looks for a node. */
export class Contender {
  readonly #domains = new Map<string, Set<string | undefined>>();

  constructor(
    readonly pod: Pod,
    readonly needs: Needs,
    /** The nodes that it may land on, in any order of events. There may be more here than it really can. */
    readonly reach: ReadonlySet<Room>,
  ) {}

  mayLandNear(room: Room, key: string): boolean {
    const domains = this.#domains.get(key) ?? new Set([...this.reach].map(({ labels }) => labels[key]));
    this.#domains.set(key, domains);
    return room.labels[key] !== undefined && domains.has(room.labels[key]);
  }
}

/** A node is closed once the amounts of the rivals that have landed in its domain add up to the threshold. */
export interface Threat {
  readonly topologyKey: string;
  readonly threshold: number;
  readonly amounts: ReadonlyMap<Contender, number>;
  readonly total: number;
}

/** The topology in which each node is its own domain. */
const HOSTNAME = 'kubernetes.io/hostname';

/** Rivals can use up a node's resources, ports and volume slots, or bring an anti-affinity with them. */
export function crowdingThreats(
  { pod, needs }: Contender,
  rivals: readonly Contender[],
  cluster: Occupancy,
): (room: Room) => Threat[] {
  const apart = new Map<string, Contender[]>();
  for (const rival of rivals) {
    for (const key of keysApart(pod, rival.pod, cluster)) apart.set(key, [...(apart.get(key) ?? []), rival]);
  }
  return (room) => {
    const here = rivals.filter(({ reach }) => reach.has(room));
    const onNode = (slack: number, amountOf: (theirs: Needs) => number): Threat[] =>
      threat(HOSTNAME, slack, here, amountOf);
    return [
      ...[...needs.requests].flatMap(([name, amount]) =>
        amount === 0 ? [] : onNode((room.free.get(name) ?? 0) - amount, ({ requests }) => requests.get(name) ?? 0),
      ),
      ...[...needs.handles].flatMap(([driver, own]) =>
        onNode(room.slotsAfter(driver, own), ({ handles }) => handles.get(driver)?.length ?? 0),
      ),
      ...(needs.ports.length > 0 ? onNode(0, ({ ports }) => (portsClash(needs.ports, ports) ? 1 : 0)) : []),
      ...[...apart].flatMap(([key, some]) => threat(key, 0, near(room, key, some), () => 1)),
    ];
  };
}

/** `floor` is the least that the emptiest domain will hold. */
export function spreadThreats(skew: Skew, floor: number, room: Room, rivals: readonly Contender[]): Threat[] {
  const counted = rivals.filter(({ pod }) => skew.counts(pod));
  return threat(skew.key, skew.slack(room, floor), near(room, skew.key, counted), () => 1);
}

function near(room: Room, key: string, rivals: readonly Contender[]): Contender[] {
  return rivals.filter((rival) => rival.mayLandNear(room, key));
}

/** There is none if all these rivals together stay within the slack. */
function threat(
  topologyKey: string,
  slack: number,
  rivals: readonly Contender[],
  amountOf: (theirs: Needs) => number,
): Threat[] {
  const total = rivals.reduce((sum, { needs }) => sum + amountOf(needs), 0);
  if (total <= slack) return [];
  const amounts = new Map(rivals.map((rival) => [rival, amountOf(rival.needs)]));
  // Pods are indivisible, so any sum of their amounts is a multiple of this.
  const unit = Math.max([...amounts.values()].reduce(commonDivisor, 0), 1);
  return [{ topologyKey, threshold: (Math.floor(slack / unit) + 1) * unit, amounts, total }];
}

function commonDivisor(one: number, other: number): number {
  return other === 0 ? one : commonDivisor(other, one % other);
}
