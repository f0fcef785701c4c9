// What the pods really use, held against the room that nodes of some size would have for them.
import { controllerOf, nameOf, type StatsSummary } from '../kube/objects.js';
import { type ClusterView, perView } from '../kube/view.js';
import { type Member, type Resource, type Sizes, slowdown } from './member.js';
import { coresIn } from './reading.js';
import { usualSystemUse } from './reservations.js';
import { percentile } from './timeline.js';

/** A want of memory kills pods, so its peak counts. A want of CPU only slows them, so its worst twentieth does not. */
const PERCENTILES: Readonly<Record<Resource, number>> = { memory: 1, cpu: 0.95 };

/** In bytes, or in thousandths of a core. */
export interface Load {
  readonly resource: Resource;
  /** The node that is meant, or the one that is gone. */
  readonly node: string;
  readonly isGone: boolean;
  readonly need: number;
  readonly room: number;
}

interface Demand {
  /** The pods' use at each step of the timeline. */
  readonly values: Float64Array;
  /** Its percentile. */
  readonly level: number;
  /** What the node's DaemonSet pods use. That ends with the node, and needs no room elsewhere. */
  readonly ofDaemons: number;
  readonly ofSystem: number;
}

type PodStats = StatsSummary['pods'][number];

const daemonsIn = perView(
  ({ pods }) => new Set(pods.filter((pod) => controllerOf(pod)?.kind === 'DaemonSet').map(nameOf)),
);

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

  constructor(
    private readonly resource: Resource,
    members: readonly Member[],
    view: ClusterView,
  ) {
    for (const member of members) {
      const demand = demandOf(member, resource, daemonsIn(view));
      if (demand) this.#demands.set(member, demand);
    }
  }

  knows(member: Member): boolean {
    return this.#demands.has(member);
  }

  /** Each node's own pods, on that node. */
  onEach(members: readonly Member[], sizes: Sizes): Load[] {
    const { resource } = this;
    return members.flatMap((member) => {
      const level = this.#demands.get(member)?.level;
      if (level === undefined) return [];
      const [need, room] = [level * this.#factor(member, sizes), this.#room(member, sizes)];
      return { resource, node: member.name, isGone: false, need, room };
    });
  }

  /** For each of `members`, the pods of the whole `group` on the rest of it. A node that was not measured has no room. */
  withEachGone(members: readonly Member[], group: readonly Member[], sizes: Sizes): Load[] {
    const { resource } = this;
    const known = group.filter((member) => this.knows(member));
    if (known.length < 2 || !members.every((member) => this.knows(member))) return [];
    const total = this.#total(known, sizes);
    const allRoom = known.reduce((sum, member) => sum + this.#room(member, sizes), 0);
    return members.map((member) => ({
      ...{ resource, node: member.name, isGone: true },
      need: Math.max(total - (this.#demands.get(member)?.ofDaemons ?? 0), 0),
      room: allRoom - this.#room(member, sizes),
    }));
  }

  /** Summed step by step, so that a pod that has moved counts once. A node's gap counts as its own level, never as zero. */
  #total(group: readonly Member[], sizes: Sizes): number {
    const factors = group.map((member) => this.#factor(member, sizes));
    const key = JSON.stringify([group.map(({ name }) => name), factors]);
    const known = this.#totals.get(key);
    if (known !== undefined) return known;
    const demands = group.flatMap((member) => this.#demands.get(member) ?? []);
    const sums = (demands[0]?.values ?? new Float64Array()).map((_, step) => {
      let [sum, isSeen] = [0, false];
      for (const [index, { values, level }] of demands.entries()) {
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
 * The reservations stand for k3s and the system, so their use is taken off, or it would count twice. What a node uses
 * beyond its pods and beyond the usual for those two, such as caches, is taken to follow the pods.
 */
function demandOf(
  { use, summary, role }: Member,
  resource: Resource,
  daemons: ReadonlySet<string>,
): Demand | undefined {
  const unit = resource === 'cpu' ? 1000 : 1;
  const amountIn = ({ cpu, memory }: Pick<PodStats, 'cpu' | 'memory'>): number =>
    ((resource === 'cpu' ? coresIn(cpu) : memory?.workingSetBytes) ?? 0) * unit;
  const sumOf = (pods: readonly PodStats[]): number => pods.reduce((sum, pod) => sum + amountIn(pod), 0);
  const pods = summary?.pods ?? [];
  const beyondPods = summary ? Math.max(amountIn(summary.node) - sumOf(pods), 0) : 0;
  const ofSystem = Math.min(beyondPods, usualSystemUse(role)[resource]);
  const values = use[resource].values.map((value) => Math.max(value * unit - ofSystem, 0));
  const level = percentile(values, PERCENTILES[resource]);
  const ofDaemons = sumOf(pods.filter(({ podRef }) => daemons.has(`${podRef.namespace}/${podRef.name}`)));
  return level === undefined ? undefined : { values, level, ofDaemons, ofSystem };
}
