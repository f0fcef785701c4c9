import { servesOnlyItsNode } from '../addons/node-bound.js';
import { controllerOf, isTerminating, type Pod } from '../kube/objects.js';
import type { Amounts } from '../kube/requests.js';
import type { ClusterView } from '../kube/view.js';
import { Contest } from './certainty.js';
import { blindSpotOf, doubtAbout, workloadOf } from './doubts.js';
import { admitting, bestAdmitting, obstacleOf, suitableRooms } from './filters.js';
import { Occupancy } from './occupancy.js';
import { fitsByPreempting, isExposedTo, priorityOf } from './preemption.js';
import type { Prospect } from './prospect.js';
import type { Room } from './room.js';

/** Simulates drains as kube-scheduler would schedule them with its default filters. */
export class Scheduler {
  readonly #cluster: Occupancy;

  constructor(view: ClusterView) {
    this.#cluster = new Occupancy(view);
  }

  /** Includes the pods that a simulated drain has moved here, each of which stands for its replacement. */
  podsOn(nodeName: string): Pod[] {
    return [...(this.#room(nodeName)?.pods ?? [])];
  }

  /** A figure is negative if the node's pods request more than it has. */
  freeOn(nodeName: string): ReadonlyMap<string, number> {
    return this.#room(nodeName)?.free ?? new Map();
  }

  isPending(pod: Pod): boolean {
    return this.#cluster.pending.has(pod);
  }

  /** Unlike `reopen`, it places no pod. */
  resize(nodeName: string, capacity: Amounts): void {
    this.#room(nodeName)?.resize(capacity);
  }

  /** The same as `drain`, but all is put back afterwards. */
  tryDrain(nodeName: string, pods: readonly Pod[]): Map<Pod, Prospect> {
    const home = this.#room(nodeName);
    const wasCordoned = home?.cordoned ?? false;
    const before = [...pods, ...this.podsOn(nodeName)].map((pod) => ({ pod, room: this.#cluster.roomOf(pod) }));
    const prospects = this.drain(nodeName, pods);
    for (const { pod, room } of before) this.#cluster.put(pod, room);
    if (home) home.cordoned = wasCordoned;
    return prospects;
  }

  /** Cordons a node and evicts these pods. Those that no other node takes are left on it, for when it returns. */
  drain(nodeName: string, pods: readonly Pod[], avoided: ReadonlySet<string> = new Set()): Map<Pod, Prospect> {
    const cluster = this.#cluster;
    const home = this.#room(nodeName);
    if (!home) return new Map(pods.map((pod) => [pod, { kind: 'unsure', reason: 'its node is gone' }]));
    home.cordoned = true;
    const ties = new Map(pods.map((pod) => [pod, tieOf(pod, cluster.view)]));
    const moving = pods.filter((pod) => !ties.get(pod));
    const gone = [...pods.filter((pod) => !controllerOf(pod)), ...[...home.pods].filter(isTerminating)];
    for (const pod of [...moving, ...gone]) cluster.put(pod, undefined);
    const prospects = this.#reschedule(moving, home, avoided);
    for (const pod of moving) if (!cluster.roomOf(pod) && !isTerminating(pod)) cluster.put(pod, home);
    return new Map(
      pods.map((pod) => [pod, prospects.get(pod) ?? { kind: 'stays', reason: ties.get(pod) ?? '', crowdedOut: false }]),
    );
  }

  /** A node comes back. Pods that were Pending are the first to get what it has gained. */
  reopen(nodeName: string, { cordoned, capacity }: { cordoned: boolean; capacity: Amounts | undefined }): void {
    const cluster = this.#cluster;
    const room = this.#room(nodeName);
    if (!room) return;
    room.cordoned = cordoned;
    if (!capacity) return;
    room.resize(capacity);
    for (const pod of cluster.pending) {
      if (!suitableRooms(pod, cluster).includes(room) || admitting(pod, [room], cluster).length === 0) continue;
      cluster.put(pod, room);
      cluster.pending.delete(pod);
    }
  }

  #room(nodeName: string): Room | undefined {
    return this.#cluster.rooms.find(({ name }) => name === nodeName);
  }

  #reschedule(pods: readonly Pod[], home: Room, avoided: ReadonlySet<string>): Map<Pod, Prospect> {
    const cluster = this.#cluster;
    if (pods.length === 0) return new Map();
    const suitable = new Map([...pods, ...cluster.pending].map((pod) => [pod, suitableRooms(pod, cluster)]));
    const others = new Map([...suitable].map(([pod, rooms]) => [pod, rooms.filter((room) => room !== home)]));
    const elsewhere = (pod: Pod): Room[] => others.get(pod) ?? [];

    // All this is decided before any pod is placed, so that it does not depend on our choice of nodes.
    const contest = new Contest(suitable, home, cluster);
    const atRisk = pods.filter((pod) => !contest.isSure(pod));
    const fitsAlone = new Set(atRisk.filter((pod) => admitting(pod, elsewhere(pod), cluster).length > 0));
    const preemptors = [
      ...atRisk.filter((pod) => fitsByPreempting(pod, elsewhere(pod), cluster)),
      ...[...cluster.pending].filter((pod) => fitsByPreempting(pod, contest.reachOf(pod), cluster)),
    ];
    const riskTo = (pod: Pod): string | undefined => {
      if (fitsAlone.has(pod)) return 'other pods may take the room first';
      if (atRisk.includes(pod)) return 'it depends on where other pods land';
      return preemptors.some((other) => isExposedTo(other, pod)) ? 'a preemption may take the room' : undefined;
    };

    this.#place(pods, elsewhere, avoided);
    const prospectOf = (pod: Pod): Prospect => {
      const to = cluster.roomOf(pod)?.name;
      const blindSpot = elsewhere(pod).length > 0 ? blindSpotOf(pod, cluster) : undefined;
      if (to !== undefined) {
        const reason = blindSpot ?? doubtAbout(pod, contest.reachOf(pod), cluster) ?? riskTo(pod);
        return reason === undefined ? { kind: 'moves', to } : { kind: 'unsure', reason, to };
      }
      if (blindSpot) return { kind: 'unsure', reason: blindSpot };
      if (fitsByPreempting(pod, elsewhere(pod), cluster)) {
        return { kind: 'unsure', reason: 'only preempting other pods would make room' };
      }
      return { kind: 'stays', reason: obstacleOf(pod, home, cluster), crowdedOut: fitsAlone.has(pod) };
    };
    return new Map(pods.map((pod) => [pod, prospectOf(pod)]));
  }

  /** One likely outcome. A pod that finds no node is tried again after the others, which it may need beside it. */
  #place(pods: readonly Pod[], roomsFor: (pod: Pod) => Room[], avoided: ReadonlySet<string>): void {
    const cluster = this.#cluster;
    const memoryOf = (pod: Pod): number => cluster.needsOf(pod).requests.get('memory') ?? 0;
    const queue = [...pods].sort((a, b) => priorityOf(b) - priorityOf(a) || memoryOf(b) - memoryOf(a));
    for (const pod of queue) {
      const needs = cluster.needsOf(pod);
      const compare = (a: Room, b: Room): number =>
        Number(avoided.has(a.name)) - Number(avoided.has(b.name)) ||
        a.siblingsOf(needs) - b.siblingsOf(needs) ||
        b.emptiness - a.emptiness;
      const room = bestAdmitting(pod, roomsFor(pod), cluster, compare);
      if (room) cluster.put(pod, room);
    }
    const left = pods.filter((pod) => !cluster.roomOf(pod));
    if (left.length < pods.length) this.#place(left, roomsFor, avoided);
  }
}

/** Why the scheduler is never asked about a pod's replacement. */
export function tieOf(pod: Pod, view: ClusterView): string | undefined {
  if (!controllerOf(pod)) return 'no controller recreates it';
  if (servesOnlyItsNode(pod)) return 'it serves only its own node';
  return workloadOf(view, pod)?.spec.template.spec.nodeName ? 'the pod template names this node' : undefined;
}
