// What the pods really use, compared with the room that nodes of a given size would have for them.
import type { StatsSummary } from '../kube/objects.js';
import { type Member, type Resource, type Sizes, slowdown } from './member.js';
import type { Exits, Reach } from './reach.js';
import { coresIn } from './reading.js';
import { usualSystemUse } from './reservations.js';
import { percentile } from './timeline.js';

/** A memory shortage kills pods, so the peak counts. A CPU shortage only slows them, so the top 5% is ignored. */
const PERCENTILES: Readonly<Record<Resource, number>> = { memory: 1, cpu: 0.95 };

/** In bytes, or in thousandths of a core. */
export interface Load {
  readonly resource: Resource;
  /** The node that is meant, or the one that is gone. */
  readonly node: string;
  readonly isGone: boolean;
  /** Set if it is about one pod of the node that is gone, on the node that suits it best. */
  readonly pod?: string;
  readonly need: number;
  readonly room: number;
}

interface Demand {
  /** The pods' use at each step of the timeline. */
  readonly values: Float64Array;
  /** Its percentile. */
  readonly level: number;
  /** The use of the pods that stay with the node, and so need no room elsewhere. */
  readonly ofStaying: number;
  /** The largest of the pods that move. */
  readonly largest: { readonly pod: string; readonly amount: number } | undefined;
  readonly aroundBoots: ReadonlySet<number>;
  readonly ofSystem: number;
}

type PodStats = StatsSummary['pods'][number];

export function shareOf({ need, room }: Pick<Load, 'need' | 'room'>): number {
  return room > 0 ? need / room : Infinity;
}

export function worstOf(loads: readonly Load[]): Load | undefined {
  return loads.toSorted((a, b) => shareOf(b) - shareOf(a))[0];
}

/** One resource's use, by all members that have been measured. */
export class Demands {
  readonly #demands = new Map<Member, Demand>();
  readonly #totals = new Map<string, number>();
  readonly #inheritances = new WeakMap<Sizes, Map<string, number>>();

  constructor(
    private readonly resource: Resource,
    members: readonly Member[],
    private readonly reach: Reach,
  ) {
    for (const member of members) {
      const demand = demandOf(member, resource, reach.exitsOf(member));
      if (demand) this.#demands.set(member, demand);
    }
  }

  knows(member: Member): boolean {
    return this.#demands.has(member);
  }

  /** Each node's own pods, and its share of those of its pool's removed nodes. */
  onEach(members: readonly Member[], sizes: Sizes): Load[] {
    const { resource } = this;
    return members.flatMap((member) => {
      const level = this.#demands.get(member)?.level;
      if (level === undefined || sizes(member).isRemoved) return [];
      const need = level * this.#factor(member, sizes) + this.#inheritedBy(member, sizes);
      const room = this.#room(member, sizes);
      return { resource, node: member.name, isGone: false, need, room };
    });
  }

  /** For each of `members`, its pods on the nodes that share its load. A node that was not measured has no room. */
  withEachGone(members: readonly Member[], sizes: Sizes): Load[] {
    if (!members.every((member) => this.knows(member))) return [];
    return members.flatMap((member) => {
      const { group, takers } = this.reach.exitsOf(member);
      const known = group.filter((each) => this.knows(each));
      const { largest } = this.#demands.get(member) ?? {};
      if (known.length < 2) return [];
      const gone = { resource: this.resource, node: member.name, isGone: true };
      let [need, room] = [this.#total(known, sizes), 0];
      const empty: Pick<Load, 'need' | 'room'>[] = [];
      for (const each of known) {
        const { isRemoved, copies = 0 } = sizes(each);
        const own = { need: this.#demands.get(each)?.ofStaying ?? 0, room: this.#room(each, sizes) };
        const nodes = copies + (isRemoved || each === member ? 0 : 1);
        need += (nodes - 1) * own.need;
        room += nodes * own.room;
        if (copies > 0) empty.push(own);
      }
      const together = { ...gone, need: Math.max(need, 0), room };
      // A pod's memory cannot be split between nodes.
      const isWhole = largest && this.resource === 'memory';
      const [alone] = (isWhole ? [...this.onEach(takers.get(largest.pod) ?? [], sizes), ...empty] : [])
        .map((own) => ({ ...gone, pod: largest?.pod, need: own.need + (largest?.amount ?? 0), room: own.room }))
        .sort((a, b) => shareOf(a) - shareOf(b));
      return alone && known.length > 2 ? [together, alone] : together;
    });
  }

  /**
   * Summed step by step, so that a pod that has moved counts once. For the same reason a node is left out around a boot,
   * when its pods show on the others. Any other gap counts as the node's own level, never as zero.
   */
  #total(group: readonly Member[], sizes: Sizes): number {
    const factors = group.map((member) => this.#factor(member, sizes));
    const key = JSON.stringify([group.map(({ name }) => name), factors]);
    const known = this.#totals.get(key);
    if (known !== undefined) return known;
    const demands = group.flatMap((member) => this.#demands.get(member) ?? []);
    const sums = (demands[0]?.values ?? new Float64Array()).map((_, step) => {
      let [sum, isSeen] = [0, false];
      for (const [index, { values, level, aroundBoots }] of demands.entries()) {
        if (aroundBoots.has(step)) continue;
        const value = values[step] ?? NaN;
        isSeen ||= !Number.isNaN(value);
        sum += (Number.isNaN(value) ? level : value) * (factors[index] ?? 1);
      }
      return isSeen ? sum : NaN;
    });
    const total = percentile(sums, PERCENTILES[this.resource]) ?? 0;
    this.#totals.set(key, total);
    return total;
  }

  #inheritedBy({ pool }: Member, sizes: Sizes): number {
    const known = this.#inheritances.get(sizes) ?? new Map<string, number>();
    this.#inheritances.set(sizes, known);
    if (!known.has(pool)) {
      const own = [...this.#demands].filter(([member]) => member.pool === pool);
      const removed = own.filter(([member]) => sizes(member).isRemoved);
      const moving = removed.reduce((sum, [, { level, ofStaying }]) => sum + Math.max(level - ofStaying, 0), 0);
      known.set(pool, moving / Math.max(own.length - removed.length, 1));
    }
    return known.get(pool) ?? 0;
  }

  /** A kubelet that reserves nothing counts the system's share as allocatable, which does not make it free. */
  #room(member: Member, sizes: Sizes): number {
    const { capacity, allocatable } = sizes(member);
    return Math.min(allocatable[this.resource], capacity[this.resource] - (this.#demands.get(member)?.ofSystem ?? 0));
  }

  #factor(member: Member, sizes: Sizes): number {
    return this.resource === 'cpu' ? slowdown(member.server.server_type, sizes(member).type) : 1;
  }
}

/**
 * The reservations cover k3s and the system, so their use is subtracted, or it would count twice. Whatever a node uses
 * beyond its pods and the usual amount for those two, such as caches, is assumed to move with the pods.
 */
function demandOf({ use, summary, role }: Member, resource: Resource, { staying, takers }: Exits): Demand | undefined {
  const unit = resource === 'cpu' ? 1000 : 1;
  const amountIn = ({ cpu, memory }: Pick<PodStats, 'cpu' | 'memory'>): number =>
    ((resource === 'cpu' ? coresIn(cpu) : memory?.workingSetBytes) ?? 0) * unit;
  const sumOf = (pods: readonly PodStats[]): number => pods.reduce((sum, pod) => sum + amountIn(pod), 0);
  const pods = summary?.pods ?? [];
  const beyondPods = summary ? Math.max(amountIn(summary.node) - sumOf(pods), 0) : 0;
  const ofSystem = Math.min(beyondPods, usualSystemUse(role)[resource]);
  const values = use[resource].values.map((value) => Math.max(value * unit - ofSystem, 0));
  const level = percentile(values, PERCENTILES[resource]);
  const nameIn = ({ podRef }: PodStats): string => `${podRef.namespace}/${podRef.name}`;
  const ofStaying = sumOf(pods.filter((pod) => staying.has(nameIn(pod))));
  const [largest] = pods
    .map((pod) => ({ pod: nameIn(pod), amount: amountIn(pod) }))
    .filter(({ pod }) => takers.has(pod))
    .sort((a, b) => b.amount - a.amount);
  const { aroundBoots } = use[resource];
  return level === undefined ? undefined : { values, level, ofStaying, ofSystem, largest, aroundBoots };
}
