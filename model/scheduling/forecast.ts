import { servesOnlyItsNode } from '../addons/node-bound.js';
import { type DrainScope, evictablePods } from '../kube/eviction.js';
import { controllerOf, isTerminating, type KubeNode, type Pod } from '../kube/objects.js';
import { type ClusterView, nodeNamed, perView } from '../kube/view.js';
import { isMarked } from '../stored/marker.js';
import { havensFor } from './havens.js';
import type { Prospect } from './prospect.js';
import { Scheduler } from './scheduler.js';

export { destinationOf, type Prospect } from './prospect.js';

type Prospects = ReadonlyMap<Pod, Prospect>;

/** One node's turn in a run. */
export interface Turn {
  readonly nodeName: string;
  /** As the kubelet will report it, if the node's size changes. */
  readonly capacityAfter?: { readonly cores: number; readonly memoryBytes: number };
  /** The node does not come back. */
  readonly leaves?: boolean;
  /** The Nodes that join before this turn, and are not in the view. */
  readonly arriving?: readonly KubeNode[];
}

const schedulerOf = perView((view) => new Scheduler(view));

// Several checks ask the same of one view, and on a large cluster each answer takes a second.
const lastDrains = perView(() => new Map<string, { pods: readonly Pod[]; prospects: Prospects }>());
const runs = perView(() => new Map<string, readonly Prospects[]>());

/** Where these pods of one node would go if it were drained now. Its other pods are taken to remain. */
export function prospectsOf(view: ClusterView, nodeName: string, pods: readonly Pod[]): Prospects {
  const last = lastDrains(view).get(nodeName);
  if (last?.pods.length === pods.length && pods.every((pod, index) => pod === last.pods[index])) return last.prospects;
  const prospects = schedulerOf(view).tryDrain(nodeName, pods);
  lastDrains(view).set(nodeName, { pods, prospects });
  return prospects;
}

/**
 * For each turn, the pods that it evicts and that are then wanted elsewhere. A pod of the view stands for its replacements
 * too, so it is listed again if it has moved to a node whose turn comes later. Each turn starts from the likeliest outcome
 * of those before it.
 */
export function forecastRun(view: ClusterView, turns: readonly Turn[], scope: DrainScope): readonly Prospects[] {
  const { podSelector, staying } = scope;
  const key = JSON.stringify([turns, podSelector, [...(staying ?? [])]]);
  const forecast = runs(view).get(key) ?? forecastAnew(view, turns, { podSelector, staying });
  runs(view).set(key, forecast);
  return forecast;
}

function forecastAnew(view: ClusterView, turns: readonly Turn[], scope: DrainScope): Prospects[] {
  const arriving = turns.flatMap((turn) => turn.arriving ?? []);
  const closed = arriving.map((node) => ({ ...node, spec: { ...node.spec, unschedulable: true } }));
  const whole = closed.length > 0 ? { ...view, nodes: [...view.nodes, ...closed] } : view;
  return playRun(new Scheduler(whole), whole, turns, scope);
}

/** The same, on a scheduler that is then left as the run would leave the cluster. */
export function playRun(
  scheduler: Scheduler,
  view: ClusterView,
  turns: readonly Turn[],
  scope: DrainScope,
): Map<Pod, Prospect>[] {
  const awaiting = new Set(turns.map(({ nodeName }) => nodeName));
  return turns.map(({ nodeName, capacityAfter: after, leaves = false, arriving = [] }) => {
    for (const { metadata } of arriving) scheduler.reopen(metadata.name, { cordoned: false, capacity: undefined });
    awaiting.delete(nodeName);
    const evicted = evictedFrom(scheduler, nodeName, scope);
    const node = nodeNamed(view, nodeName);
    const isSteered = leaves || (node !== undefined && havensFor(node, view.nodes, awaiting).length > 0);
    const prospects = scheduler.drain(nodeName, evicted, isSteered ? awaiting : new Set());
    scheduler.reopen(nodeName, {
      cordoned: leaves || hasForeignCordon(node),
      capacity:
        after &&
        new Map(Object.entries({ cpu: Math.round(after.cores * 1000), memory: Math.floor(after.memoryBytes) })),
    });
    return new Map([...prospects].filter(([pod]) => isWantedElsewhere(pod)));
  });
}

export function evictedFrom(scheduler: Scheduler, nodeName: string, scope: DrainScope): Pod[] {
  // A pod that has moved here still names the node that it came from, or none.
  const isEvictable = (pod: Pod): boolean =>
    evictablePods([{ ...pod, spec: { ...pod.spec, nodeName } }], nodeName, scope).length > 0;
  return scheduler.podsOn(nodeName).filter((pod) => isEvictable(pod) && !isTerminating(pod));
}

/** Whether a replacement is made when this pod is evicted, and is of use on another node. */
export function isWantedElsewhere(pod: Pod): boolean {
  return controllerOf(pod) !== undefined && !isTerminating(pod) && !servesOnlyItsNode(pod);
}

/** A cordon that somebody else set is still there after the turn. A cordon on a marked node is assumed to be ours. */
function hasForeignCordon(node: KubeNode | undefined): boolean {
  return node !== undefined && node.spec.unschedulable && !isMarked(node);
}
