// Whether nodes of some size hold the pods' requests, by the same scheduler as the preflight's.
import { canBecome } from '../hetzner/type-choices.js';
import { type KubeNode, nameOf, type Pod } from '../kube/objects.js';
import type { Amounts } from '../kube/requests.js';
import type { ClusterView } from '../kube/view.js';
import { destinationOf, evictedFrom, isWantedElsewhere, playRun, type Prospect } from '../scheduling/forecast.js';
import { Scheduler } from '../scheduling/scheduler.js';
import { type Member, ownReserve, RESOURCES, type Sizes } from './member.js';
import { copyOf } from './new-nodes.js';
import type { Resources } from './reservations.js';

export const UNLIMITED: Resources = { cpu: 2 ** 30, memory: 2 ** 50 };

/** Where the pods land during a resize is only a forecast, so a new type or a lower count must not be a tight fit. */
const SPARE_ON_A_NEW_TYPE = 0.1;

/** Pods that lack room, and would have it on larger nodes. */
export interface Shortage {
  /** `gone` is the loss of `node`, `overfull` is that node at its new size, and `pending` has no node. */
  readonly kind: 'gone' | 'overfull' | 'pending';
  readonly node?: string;
  readonly pods: readonly string[];
}

/** A pod that has no other node to go to, whatever size its pool has. */
export interface Stranded {
  readonly pod: string;
  readonly reason: string;
}

/** The cluster once its nodes have been given some sizes, one at a time. */
export class Placement {
  readonly #scheduler: Scheduler;
  readonly #losses = new Map<Member, Map<Pod, Prospect>>();
  /** Each node that is added, with the member that it is a copy of. */
  readonly #models = new Map<Member, Member>();
  /** For a member that cannot take its type in place, the name of the node that takes its place. */
  readonly #successors = new Map<Member, string>();
  /** The pools that lose nodes. */
  readonly #thinned: ReadonlySet<string>;

  constructor(
    view: ClusterView,
    members: readonly Member[],
    private readonly sizes: Sizes,
  ) {
    const resized = members.filter((member) => this.#isResized(member));
    const replaced = resized.filter((member) => !canBecome(member.server, sizes(member).type));
    const removed = members.filter((member) => sizes(member).isRemoved);
    const [nodes, pods] = [[...view.nodes], [...view.pods]];
    const add = (model: Member, number: number): Member => {
      const copy = copyOf(view, model, number);
      nodes.push(copy.member.node);
      pods.push(...copy.pods);
      return copy.member;
    };
    for (const model of members) {
      for (let number = 0; number < (sizes(model).copies ?? 0); number++) this.#models.set(add(model, number), model);
    }
    for (const member of replaced) this.#successors.set(member, add(member, 0).nodeName);
    this.#scheduler = new Scheduler(nodes.length > view.nodes.length ? { ...view, nodes, pods } : view);
    this.#thinned = new Set(removed.map(({ pool }) => pool));

    for (const member of [...replaced, ...removed]) this.#close(member);
    const others = members.filter((member) => !resized.includes(member) && !removed.includes(member));
    for (const member of [...others, ...this.#models.keys()]) this.#open(member);
    for (const member of removed)
      this.#losses.set(member, this.#scheduler.drain(member.nodeName, this.#moving(member.nodeName)));
    const awaiting = new Set(replaced.map(({ nodeName }) => nodeName));
    for (const member of replaced) {
      this.#open(member);
      this.#scheduler.drain(member.nodeName, this.#moving(member.nodeName), awaiting);
    }
    const turns = resized
      .filter((member) => !replaced.includes(member))
      .map((member) => {
        const capacity = capacityFor(member, this.#roomOn(member));
        const capacityAfter = { cores: (capacity.get('cpu') ?? 0) / 1000, memoryBytes: capacity.get('memory') ?? 0 };
        return { nodeName: member.nodeName, capacityAfter };
      });
    playRun(this.#scheduler, view, turns, {});
  }

  /** The first thing that `pool` has too little room for. `waiting` are the Pending pods that it should take. */
  shortageOf(pool: readonly Member[], waiting: readonly Pod[]): Shortage | undefined {
    const overfull = pool.find(
      (member) =>
        this.#isResized(member) &&
        (RESOURCES.some((name) => (this.#scheduler.freeOn(this.#nodeOf(member)).get(name) ?? 0) < 0) ||
          (this.#successors.has(member) && this.#moving(member.nodeName).length > 0)),
    );
    if (overfull)
      return { kind: 'overfull', node: overfull.name, pods: this.#scheduler.podsOn(overfull.nodeName).map(nameOf) };
    const pending = waiting.filter((pod) => this.isPending(pod));
    if (pending.length > 0) return { kind: 'pending', pods: pending.map(nameOf) };
    const copies = [...this.#models].flatMap(([copy, model]) => (pool.includes(model) ? copy : []));
    return this.#homeless(pool) ?? this.shortageWithOneGone([...pool, ...copies], pool, () => UNLIMITED);
  }

  /** The first of `lost` that has pods which would be surer of a node if `pool` had the `larger` room. */
  shortageWithOneGone(
    lost: readonly Member[],
    pool: readonly Member[],
    larger: (member: Member) => Resources,
  ): Shortage | undefined {
    for (const member of lost) {
      const prospects = [...this.#lose(member)].filter(([, { kind }]) => kind !== 'moves');
      if (prospects.length === 0) continue;
      const better = this.#loseBeside(member, pool, larger);
      const pods = prospects.filter(([pod, prospect]) => rankOf(prospect) < rankOf(better.get(pod)));
      if (pods.length > 0) return { kind: 'gone', node: member.name, pods: pods.map(([pod]) => nameOf(pod)) };
    }
    return undefined;
  }

  strandedIn(pool: readonly Member[]): Stranded[] {
    return pool.flatMap((member) => {
      if ([...this.#lose(member).values()].every(({ kind }) => kind !== 'stays')) return [];
      return [...this.#loseBeside(member, pool, () => UNLIMITED)].flatMap(([pod, prospect]) =>
        prospect.kind === 'stays' ? { pod: nameOf(pod), reason: prospect.reason } : [],
      );
    });
  }

  isPending(pod: Pod): boolean {
    return this.#scheduler.isPending(pod);
  }

  #lose(member: Member): Map<Pod, Prospect> {
    const prospects = this.#losses.get(member) ?? this.#drain(member);
    this.#losses.set(member, prospects);
    return prospects;
  }

  /** With fewer nodes, a pod can be unschedulable for a reason other than room, such as its anti-affinity. */
  #homeless(pool: readonly Member[]): Shortage | undefined {
    for (const member of pool.filter((each) => this.#thinned.has(each.pool))) {
      const pods = [...this.#lose(member)].filter(([, prospect]) => rankOf(prospect) === 0);
      if (pods.length > 0) return { kind: 'gone', node: member.name, pods: pods.map(([pod]) => nameOf(pod)) };
    }
    return undefined;
  }

  #drain(member: Member): Map<Pod, Prospect> {
    const nodeName = this.#nodeOf(member);
    return this.#scheduler.tryDrain(nodeName, this.#moving(nodeName));
  }

  #open(member: Member): void {
    this.#scheduler.reopen(this.#nodeOf(member), {
      cordoned: false,
      capacity: capacityFor(member, this.#roomOn(member)),
    });
  }

  #close(member: Member): void {
    this.#scheduler.reopen(this.#nodeOf(member), { cordoned: true, capacity: undefined });
  }

  #nodeOf(member: Member): string {
    return this.#successors.get(member) ?? member.nodeName;
  }

  #moving(nodeName: string): Pod[] {
    return evictedFrom(this.#scheduler, nodeName, {}).filter(isWantedElsewhere);
  }

  #loseBeside(lost: Member, pool: readonly Member[], room: (member: Member) => Resources): Map<Pod, Prospect> {
    const resize = (allocatableOf: typeof room): void => {
      for (const member of pool) {
        this.#scheduler.resize(this.#nodeOf(member), capacityFor(member, allocatableOf(member)));
      }
    };
    resize(room);
    const prospects = this.#drain(lost);
    resize((member) => this.#roomOn(member));
    return prospects;
  }

  #roomOn(member: Member): Resources {
    const { cpu, memory } = this.sizes(this.#models.get(member) ?? member).allocatable;
    const share = this.#isResized(member) || this.#thinned.has(member.pool) ? 1 - SPARE_ON_A_NEW_TYPE : 1;
    return { cpu: Math.floor(cpu * share), memory: Math.floor(memory * share) };
  }

  #isResized(member: Member): boolean {
    return !this.#models.has(member) && this.sizes(member).type.name !== member.server.server_type.name;
  }
}

/** A pool is sized for normal operation, so a cordon or a node that is temporarily down is ignored. */
export function inService(view: ClusterView, members: readonly Member[]): ClusterView {
  const names = new Set(members.map(({ nodeName }) => nodeName));
  const restored = (node: KubeNode): KubeNode => ({
    ...node,
    spec: {
      ...node.spec,
      unschedulable: false,
      taints: node.spec.taints.filter(({ key }) => !key.startsWith('node.kubernetes.io/')),
    },
    status: {
      ...node.status,
      conditions: [
        { type: 'Ready', status: 'True', reason: undefined, message: undefined, lastTransitionTime: undefined },
      ],
    },
  });
  return { ...view, nodes: view.nodes.map((node) => (names.has(nameOf(node)) ? restored(node) : node)) };
}

/** The scheduler keeps a node's reservations as they are, so larger ones are given to it as less capacity. */
function capacityFor(member: Member, allocatable: Resources): Amounts {
  const reserve = ownReserve(member);
  return new Map(RESOURCES.map((name) => [name, allocatable[name] + reserve[name]]));
}

/** 2 if the pod is sure of a node, 1 if it probably finds one, and 0 if not. */
function rankOf(prospect: Prospect | undefined): number {
  return prospect?.kind === 'moves' ? 2 : Number(destinationOf(prospect) !== undefined);
}
