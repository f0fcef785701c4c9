// What one node's turn really did to the workloads, pieced together from the reads that the run makes anyway.
import { conditionOf, isFinished, isTerminating, type Pod } from '../kube/objects.js';
import { type ClusterView, podsOn } from '../kube/view.js';
import { servingIn } from '../kube/workloads.js';
import { type Absence, mostAtOnce, timeWithAtLeast } from './absences.js';
import { type Owner, ownersIn, titleOf } from './owners.js';

/** For a workload that lost a pod in the turn. Its figures are estimates: nobody watches between two reads. */
export interface Observation {
  readonly kind: string;
  readonly name: string;
  readonly perNode: boolean;
  readonly evicted: number;
  /** The pods that came to their own end on the node. */
  readonly completed: number;
  /** How many pods were ready before the turn. */
  readonly ready: number;
  readonly fewestReady: number;
  /** The time with no ready pod, to a second or so. */
  readonly gapMs: number;
  /** As many pods as before were ready at the last read. */
  readonly back: boolean;
}

/**
 * Kubernetes gives times in whole seconds, so a pod that became ready in the second of its creation counts as taking
 * half a second.
 */
const SHORTEST_START_MS = 500;

export class Witness {
  #first: ClusterView | undefined;
  #last: ClusterView | undefined;
  /** The pods that were on the node at the first read. */
  #residents: readonly Pod[] = [];
  /** By uid, as are the next two. */
  readonly #goneAt = new Map<string, number>();
  readonly #completed = new Set<string>();
  /** The residents that had gone when each pod was first seen to serve. */
  readonly #servedAfter = new Map<string, ReadonlySet<string>>();
  #off: { from: number; to?: number } | undefined;

  constructor(private readonly nodeName: string) {}

  get lastView(): ClusterView | undefined {
    return this.#last;
  }

  seeCluster(view: ClusterView): void {
    if (!this.#first) this.#residents = podsOn(view, this.nodeName);
    this.#first ??= view;
    this.#last = view;
    this.seePods(view.pods, view.readAt);
    const gone = new Set(this.#goneAt.keys());
    for (const uid of view.pods.filter(servingIn(view)).map(uidOf)) {
      if (!this.#servedAfter.has(uid)) this.#servedAfter.set(uid, gone);
    }
  }

  /** `pods` has all that are on the node. */
  seePods(pods: readonly Pod[], time: number): void {
    const present = new Map(pods.map((pod) => [uidOf(pod), pod]));
    for (const uid of this.#residents.map(uidOf).filter((each) => !this.#goneAt.has(each))) {
      const pod = present.get(uid);
      const hasEnded = pod !== undefined && isFinished(pod);
      if (pod && !isTerminating(pod) && hasEnded) this.#completed.add(uid);
      if (!pod || isTerminating(pod) || hasEnded) this.#goneAt.set(uid, time);
    }
  }

  seeShutdown(time: number): void {
    this.#off ??= { from: time };
  }

  seeBoot(time: number): void {
    if (this.#off) this.#off.to ??= time;
  }

  observations(): Observation[] {
    const [first, last] = [this.#first, this.#last];
    if (!first || !last) return [];
    const [served, serves] = [servingIn(first), servingIn(last)];
    const now = new Map(ownersIn(last).map((owner) => [titleOf(owner), owner.pods.filter(serves)]));
    return ownersIn(first).flatMap((owner) => {
      const observation = this.#observe(owner, owner.pods.filter(served), now.get(titleOf(owner)) ?? [], last.readAt);
      return observation ?? [];
    });
  }

  #observe(owner: Owner, before: readonly Pod[], after: readonly Pod[], end: number): Observation | undefined {
    const { kind, name, perNode } = owner;
    const here = owner.pods.filter((pod) => pod.spec.nodeName === this.nodeName);
    const completed = here.filter((pod) => this.#completed.has(uidOf(pod)));
    const evicted = here.filter((pod) => this.#goneAt.has(uidOf(pod)) && !completed.includes(pod));
    const stopped = this.#off ? here.filter((pod) => !this.#goneAt.has(uidOf(pod))) : [];
    if (completed.length + evicted.length + stopped.length === 0) return undefined;

    const old = new Set(before.map(uidOf));
    const served = (pods: readonly Pod[]): Pod[] => pods.filter((pod) => old.has(uidOf(pod)));
    const newcomers = after.filter((pod) => !old.has(uidOf(pod)));
    const absences = [
      ...this.#untilReplaced(served(evicted), newcomers, end),
      ...served(stopped).map((pod) =>
        this.#untilBooted(
          after.find((each) => uidOf(each) === uidOf(pod)),
          end,
        ),
      ),
    ];
    const ready = before.length;
    return {
      ...{ kind, name, perNode, evicted: evicted.length, completed: completed.length, ready },
      fewestReady: ready - mostAtOnce(absences),
      gapMs: ready === 0 ? 0 : Math.round(timeWithAtLeast(ready, absences)),
      back: after.length >= ready - completed.length,
    };
  }

  /**
   * A controller creates a replacement as the pod goes. A replacement that served before any evicted pod had gone means
   * no gap.
   */
  #untilReplaced(evicted: readonly Pod[], newcomers: readonly Pod[], end: number): Absence[] {
    const isEarly = (pod: Pod): boolean => !evicted.some((old) => this.#servedAfter.get(uidOf(pod))?.has(uidOf(old)));
    const late = newcomers.filter((pod) => !isEarly(pod)).sort((a, b) => readySince(a, end) - readySince(b, end));
    const departures = evicted.map((pod) => this.#goneAt.get(uidOf(pod)) ?? end).sort((a, b) => a - b);
    return departures.slice(newcomers.length - late.length).map((seenGone, index) => {
      const successor = late[index];
      const from = Math.min(seenGone, timeOf(successor?.metadata.creationTimestamp, seenGone));
      return { from, to: Math.max(successor ? readySince(successor, end) : end, from + SHORTEST_START_MS) };
    });
  }

  /** After a short stop, Kubernetes may never have marked the pod as not ready. */
  #untilBooted(serving: Pod | undefined, end: number): Absence {
    const { from = end, to: booted } = this.#off ?? {};
    const to = serving && booted !== undefined ? Math.max(booted, readySince(serving, end)) : end;
    return { from, to: Math.max(to, from + SHORTEST_START_MS) };
  }
}

function uidOf({ metadata }: Pod): string {
  return metadata.uid;
}

function readySince(pod: Pod, fallback: number): number {
  return timeOf(conditionOf(pod, 'Ready')?.lastTransitionTime, fallback);
}

function timeOf(timestamp: string | undefined, fallback: number): number {
  const time = Date.parse(timestamp ?? '');
  return Number.isNaN(time) ? fallback : time;
}
