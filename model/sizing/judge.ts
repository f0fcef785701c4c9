// The rules that a size must meet. docs/sizing.md states them.
import { diskAfter, type HetznerType } from '../hetzner/objects.js';
import { canBecome } from '../hetzner/type-choices.js';
import { conditionOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import type { Symptom } from '../kubelet/symptoms.js';
import { groupBy } from '../util/group.js';
import { Demands, type Load, shareOf, worstOf } from './demand.js';
import { isInPlace } from './market.js';
import {
  type Choice,
  hasLessOf,
  isCount,
  type Member,
  type Resource,
  RESOURCES,
  type Size,
  sizeAs,
  type Sizes,
  sizesAfter,
} from './member.js';
import { inService, Placement, type Shortage, UNLIMITED } from './placement.js';
import { Reach } from './reach.js';
import { readingOf } from './reading.js';
import { isEnoughToShrink } from './timeline.js';

/** The kubelet removes unused images above this share, so a disk that stays fuller is really full. */
export const FULLEST_DISK = 0.85;
/** k3s's own minimum for a server. */
const CONTROL_PLANE_MINIMUM = { cores: 2, memory: 2 };

export interface Cluster {
  readonly view: ClusterView;
  /** In the order of a roll. */
  readonly members: readonly Member[];
  /** The servers that should be nodes and have no Node, each with its pool. */
  readonly absent: readonly { readonly name: string; readonly pool: string }[];
  readonly types: readonly HetznerType[];
  readonly symptoms: readonly Symptom[];
  /** What is added to the measured use: 0.2 is a fifth. */
  readonly margin: number;
}

export type Breach =
  | { readonly kind: 'use'; readonly load: Load }
  | { readonly kind: 'requests'; readonly shortage: Shortage }
  | { readonly kind: 'disk'; readonly node: string; readonly share: number }
  | { readonly kind: 'pressure'; readonly node: string; readonly condition: string }
  | { readonly kind: 'minimum' | 'recent-kills' | 'other-pools' }
  | { readonly kind: 'no-history'; readonly resource: Resource };

/** What the judges of one cluster's pools share. */
export class Bench {
  readonly view: ClusterView;
  readonly reach: Reach;
  readonly demands: Readonly<Record<Resource, Demands>>;
  /** One resource of Terraform can hold nodes of both roles, which are judged apart. */
  readonly pools: readonly (readonly Member[])[];
  /** The smaller sizes that have been recommended. No pool may rely on room that another is advised to give up. */
  readonly shrunk = new Map<Member, Size>();

  constructor(readonly cluster: Cluster) {
    const { view, members } = cluster;
    this.view = inService(view, members);
    this.reach = new Reach(this.view, members);
    this.demands = { memory: new Demands('memory', members, this.reach), cpu: new Demands('cpu', members, this.reach) };
    this.pools = [...groupBy(members, ({ pool, role }) => `${role} ${pool}`).values()];
  }

  /** The pool, and all that share the load of any of its nodes. */
  groupOf(pool: readonly Member[]): Member[] {
    return [...new Set(pool.flatMap((member) => this.reach.exitsOf(member).group))];
  }

  loadsWithOneGone(pool: readonly Member[], sizes: Sizes): Load[] {
    return RESOURCES.flatMap((name) => this.demands[name].withEachGone(pool, sizes));
  }
}

/** Checks one pool against the rules. Without a choice, each method is about the pool as it is. */
export class Judge {
  readonly #breaches = new Map<Choice | undefined, Breach | undefined>();
  readonly #seenAWeek: Readonly<Record<Resource, boolean>>;
  readonly #waiting: readonly Pod[];

  constructor(
    private readonly bench: Bench,
    readonly pool: readonly Member[],
  ) {
    const seen = (resource: Resource): boolean => pool.every(({ use }) => isEnoughToShrink(use[resource].coverage()));
    this.#seenAWeek = { memory: seen('memory'), cpu: seen('cpu') };
    this.#waiting = this.#waitingForRoom();
  }

  /** The first rule that the choice breaks. The scheduler is asked last, because that takes longest. */
  breachOf(choice?: Choice): Breach | undefined {
    if (!this.#breaches.has(choice)) {
      const type = isCount(choice) ? undefined : choice;
      this.#breaches.set(
        choice,
        this.#ofUse(choice) ?? this.#ofNodes(type) ?? this.#ofShrinking(choice) ?? this.#ofRequests(choice),
      );
    }
    return this.#breaches.get(choice);
  }

  /** In a pool of one node, no size makes room for that node's own pods once it is gone. */
  loadsOf(choice?: Choice): Load[] {
    const { bench, pool } = this;
    const sizes = this.#sizesWith(choice);
    const onEach = RESOURCES.flatMap((name) => bench.demands[name].onEach(pool, sizes));
    return pool.length > 1 ? [...onEach, ...bench.loadsWithOneGone(pool, sizes)] : onEach;
  }

  hasHistoryOf(resource: Resource): boolean {
    return this.#seenAWeek[resource];
  }

  /** Whether only a larger disk would help. */
  needsDisk(): boolean {
    return this.pool.some(
      (member) =>
        (diskShareAs(member, undefined) ?? 0) > FULLEST_DISK ||
        conditionOf(member.node, 'DiskPressure')?.status === 'True',
    );
  }

  shrinks(choice: Choice | undefined): boolean {
    return this.#lessWith(choice).length > 0;
  }

  #lessWith(choice: Choice | undefined): Resource[] {
    const { pool } = this;
    if (isCount(choice)) return choice.count < pool.length ? [...RESOURCES] : [];
    return RESOURCES.filter((resource) => choice && pool.some((member) => hasLessOf(resource, member, choice)));
  }

  #ofUse(choice: Choice | undefined): Breach | undefined {
    const load = worstOf(this.loadsOf(choice));
    return load && this.#isTooHigh(load) ? { kind: 'use', load } : undefined;
  }

  #ofNodes(type: HetznerType | undefined): Breach | undefined {
    for (const member of this.pool) {
      const { name: node, role, server } = member;
      const { cores, memory } = type ?? server.server_type;
      const share = diskShareAs(member, type) ?? 0;
      if (share > FULLEST_DISK) return { kind: 'disk', node, share };
      const gains = {
        MemoryPressure: memory > server.server_type.memory,
        DiskPressure: diskAs(member, type) > server.primary_disk_size,
      };
      const [condition] =
        Object.entries(gains).find(([name, more]) => !more && conditionOf(member.node, name)?.status === 'True') ?? [];
      if (condition) return { kind: 'pressure', node, condition };
      const isTiny = cores < CONTROL_PLANE_MINIMUM.cores || memory < CONTROL_PLANE_MINIMUM.memory;
      if (role === 'control-plane' && isTiny) return { kind: 'minimum' };
    }
    return undefined;
  }

  /** One reading can justify growing, never shrinking. */
  #ofShrinking(choice: Choice | undefined): Breach | undefined {
    const { bench, pool } = this;
    const less = this.#lessWith(choice);
    if (less.length === 0) return undefined;
    const unseen = less.find((resource) => !this.hasHistoryOf(resource));
    if (unseen) return { kind: 'no-history', resource: unseen };
    const hasKills = bench.cluster.symptoms.some(
      ({ kind, node }) =>
        (kind === 'oom-kill' || kind === 'eviction') && pool.some(({ nodeName }) => nodeName === node),
    );
    if (hasKills && less.includes('memory')) return { kind: 'recent-kills' };
    const leaning = bench.pools.filter(
      (other) => other !== pool && bench.groupOf(other).some((member) => pool.includes(member)),
    );
    const overloads = leaning.some((other) =>
      bench.loadsWithOneGone(other, this.#sizesWith(choice)).some((load) => this.#isTooHigh(load)),
    );
    return overloads ? { kind: 'other-pools' } : undefined;
  }

  #ofRequests(choice: Choice | undefined): Breach | undefined {
    const { bench, pool } = this;
    const { members } = bench.cluster;
    if (choice && !isCount(choice) && this.#outgrowsOneThatPassed(choice)) return undefined;
    const placement = new Placement(bench.view, members, this.#sizesWith(choice));
    const shortage = placement.shortageOf(pool, this.#waiting) ?? this.#curedOnlyByChance(choice);
    if (shortage) return { kind: 'requests', shortage };
    if (!this.shrinks(choice)) return undefined;
    const others = members.filter((member) => !pool.includes(member));
    // A removed node's room cannot be added back for comparison, so any shortage counts.
    const forOthers = placement.shortageWithOneGone(others, pool, (member) =>
      isCount(choice) ? UNLIMITED : sizeAs(member).allocatable,
    );
    return forOthers && { kind: 'other-pools' };
  }

  /**
   * The shortage that would remain if the pool grew in place. New servers must end it by their size, and not by where
   * the pods are forecast to land on the way.
   */
  #curedOnlyByChance(choice: Choice | undefined): Shortage | undefined {
    const { bench, pool } = this;
    if (!choice || isCount(choice) || isInPlace(choice, pool) || !this.breachOf()) return undefined;
    const sizes = this.#sizesWith(choice);
    const unmoved: Sizes = (member) =>
      pool.includes(member) ? { ...sizes(member), type: member.server.server_type } : sizes(member);
    return new Placement(bench.view, bench.cluster.members, unmoved).shortageOf(pool, []);
  }

  /**
   * Whether a type that is no larger has passed already. That saves simulating the whole run for each larger type on a
   * large cluster. It does not hold between a resize and new servers, which leave the pods in other places.
   */
  #outgrowsOneThatPassed(type: HetznerType): boolean {
    return [...this.#breaches].some(
      ([other, breach]) =>
        other !== undefined &&
        !isCount(other) &&
        !breach &&
        this.pool.every(
          (member) =>
            canBecome(member.server, type) === canBecome(member.server, other) &&
            RESOURCES.every(
              (name) => sizeAs(member, type).allocatable[name] >= sizeAs(member, other).allocatable[name],
            ),
        ),
    );
  }

  /** A Pending pod that not even the largest type would take is not waiting for a resize. */
  #waitingForRoom(): Pod[] {
    const { bench, pool } = this;
    const waiting = bench.reach.waitingFor(pool);
    const [largest] = bench.cluster.types
      .filter((type) => pool.every(({ server }) => canBecome(server, type)))
      .sort((a, b) => b.memory - a.memory || b.cores - a.cores);
    if (waiting.length === 0 || !largest) return [];
    // If the type stays the same, no run is simulated.
    const roomy: Sizes = (member) => ({
      ...sizeAs(member, pool.includes(member) ? largest : undefined),
      type: member.server.server_type,
    });
    const placement = new Placement(bench.view, bench.cluster.members, roomy);
    return waiting.filter((pod) => !placement.isPending(pod));
  }

  #sizesWith(choice: Choice | undefined): Sizes {
    const own = sizesAfter(this.pool, choice);
    const known = new Map(
      this.bench.cluster.members.map((member) => [
        member,
        own.get(member) ?? this.bench.shrunk.get(member) ?? sizeAs(member),
      ]),
    );
    return (member) => known.get(member) ?? sizeAs(member);
  }

  #isTooHigh(load: Load): boolean {
    return shareOf(load) * (1 + this.bench.cluster.margin) > 1;
  }
}

/** In GB. A type that the server cannot take in place would be a new server's, with that type's disk. */
function diskAs({ server, keepDisk }: Member, type: HetznerType | undefined): number {
  return type && !canBecome(server, type) ? type.disk : diskAfter(server, { toType: type, keepDisk });
}

function diskShareAs(member: Member, type: HetznerType | undefined): number | undefined {
  const disk = member.summary && readingOf(member.summary).disk;
  return disk && disk.usedBytes / ((disk.capacityBytes * diskAs(member, type)) / member.server.primary_disk_size);
}
