import { isTerminating, type Pod, type Spread } from '../kube/objects.js';
import { hasLabels, selects } from '../kube/selector.js';
import { type Filter, repels, suits } from './node-filters.js';
import type { Occupancy } from './occupancy.js';
import type { Room } from './room.js';

/** How the pods that one hard topology spread constraint counts are spread now. */
export class Skew {
  readonly key: string;
  readonly #counts = new Map<string | undefined, number>();
  readonly #alike: Readonly<Record<string, string>>;

  /**
   * By default a cordoned node is still a domain, so once it is empty it limits every other domain to `maxSkew` pods.
   */
  constructor(
    private readonly pod: Pod,
    private readonly spread: Spread,
    cluster: Occupancy,
  ) {
    this.key = spread.topologyKey;
    this.#alike = Object.fromEntries(
      Object.entries(pod.metadata.labels).filter(([key]) => spread.matchLabelKeys.includes(key)),
    );
    const keys = hardSpreadsOf(pod).map(({ topologyKey }) => topologyKey);
    const eligible = new Set(
      cluster.rooms.filter(
        (room) =>
          keys.every((key) => room.labels[key] !== undefined) &&
          (spread.nodeAffinityPolicy === 'Ignore' || suits(room, pod)) &&
          (spread.nodeTaintsPolicy !== 'Honor' || !repels(room, pod)),
      ),
    );
    for (const room of eligible) this.#counts.set(room.labels[this.key], 0);
    for (const other of cluster.index.mayMatch(spread.labelSelector)) {
      const room = cluster.roomOf(other);
      if (!room || !eligible.has(room) || isTerminating(other) || !this.counts(other)) continue;
      this.#counts.set(room.labels[this.key], (this.#counts.get(room.labels[this.key]) ?? 0) + 1);
    }
  }

  /** Here, unlike anywhere else in Kubernetes, an empty selector counts no pod. */
  counts({ metadata: { namespace, labels } }: Pod): boolean {
    const selector = this.spread.labelSelector;
    if (!selector || namespace !== this.pod.metadata.namespace) return false;
    const rules = Object.keys({ ...selector.matchLabels, ...this.#alike }).length + selector.matchExpressions.length;
    return rules > 0 && selects(selector, labels) && hasLabels(this.#alike, labels);
  }

  /** The count of the emptiest domain, leaving out those of some nodes. */
  floor(without: readonly Room[] = []): number {
    if (this.#counts.size < (this.spread.minDomains ?? 1)) return 0;
    const left = new Set(without.map(({ labels }) => labels[this.key]));
    return Math.min(...[...this.#counts].filter(([domain]) => !left.has(domain)).map(([, count]) => count));
  }

  /** How many more pods the node's domain can get and still take this one. It is negative if it does not now. */
  slack({ labels }: Room, floor: number): number {
    const count = this.#counts.get(labels[this.key]);
    if (count === undefined) return -1;
    const own = selects(this.spread.labelSelector, this.pod.metadata.labels) ? 1 : 0;
    return floor + this.spread.maxSkew - own - count;
  }
}

export function skewsOf(pod: Pod, cluster: Occupancy): Skew[] {
  return hardSpreadsOf(pod).map((spread) => new Skew(pod, spread, cluster));
}

export function spreadFilter(pod: Pod, cluster: Occupancy): Filter {
  const skews = skewsOf(pod, cluster).map((skew) => ({ skew, floor: skew.floor() }));
  return (room) => (skews.every(({ skew, floor }) => skew.slack(room, floor) >= 0) ? undefined : 'topology spread');
}

export function hardSpreadsOf(pod: Pod): Spread[] {
  return pod.spec.topologySpreadConstraints.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule');
}
