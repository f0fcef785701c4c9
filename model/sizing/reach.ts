import { belongsToNode } from '../kube/eviction.js';
import { conditionOf, isTerminating, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { suitableRooms } from '../scheduling/filters.js';
import { Occupancy } from '../scheduling/occupancy.js';
import { tieOf } from '../scheduling/scheduler.js';
import type { Member } from './member.js';

/** What becomes of one node's pods when it is gone. Pods go by `namespace/name`. */
export interface Exits {
  /** Each pod that has another node to go to, with the members of the same role among those. */
  readonly takers: ReadonlyMap<string, readonly Member[]>;
  /** The pods that need no room elsewhere: a DaemonSet's, and those that are tied to the node. */
  readonly staying: ReadonlySet<string>;
  /** The node itself, and the members that share its load. */
  readonly group: readonly Member[];
}

/** Which nodes the selectors, taints and volumes of the pods allow, whatever room they have. */
export class Reach {
  readonly #cluster: Occupancy;
  readonly #exits = new Map<Member, Exits>();

  constructor(
    private readonly view: ClusterView,
    private readonly members: readonly Member[],
  ) {
    this.#cluster = new Occupancy(view);
  }

  exitsOf(member: Member): Exits {
    const exits = this.#exits.get(member) ?? this.#findExits(member);
    this.#exits.set(member, exits);
    return exits;
  }

  /** The pods that the scheduler has found no node for. Each is left to the first pool that it could run in. */
  waitingFor(pool: readonly Member[]): Pod[] {
    return [...this.#cluster.pending].filter((pod) => {
      if (conditionOf(pod, 'PodScheduled')?.reason !== 'Unschedulable') return false;
      const suitable = new Set(suitableRooms(pod, this.#cluster).map(({ name }) => name));
      const first = this.members.find(({ nodeName }) => suitable.has(nodeName));
      return first !== undefined && pool.includes(first);
    });
  }

  /** A node of the same pool shares the load if it can take any of the pods. One of another pool must take them all. */
  #findExits(member: Member): Exits {
    const peers = this.members.filter((other) => other !== member && other.role === member.role);
    const home = this.#cluster.rooms.find(({ name }) => name === member.nodeName);
    const [takers, staying, counts] = [new Map<string, Member[]>(), new Set<string>(), new Map<Member, number>()];
    for (const pod of home?.pods ?? []) {
      const isTied = belongsToNode(pod) || isTerminating(pod) || tieOf(pod, this.view) !== undefined;
      const open = new Set(
        isTied ? [] : suitableRooms(pod, this.#cluster).flatMap((room) => (room === home ? [] : room.name)),
      );
      const own = peers.filter(({ nodeName }) => open.has(nodeName));
      if (open.size === 0) staying.add(nameOf(pod));
      else takers.set(nameOf(pod), own);
      for (const taker of own) counts.set(taker, (counts.get(taker) ?? 0) + 1);
    }
    const shares = (other: Member): boolean =>
      (counts.get(other) ?? 0) >= (other.pool === member.pool ? Math.min(takers.size, 1) : takers.size);
    const sharing = new Set([member, ...peers.filter(shares)]);
    return { takers, staying, group: this.members.filter((each) => sharing.has(each)) };
  }
}
