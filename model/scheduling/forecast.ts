import { type DrainScope, evictablePods } from '../kube/eviction.js';
import { controllerOf, isTerminating, type Pod } from '../kube/objects.js';
import { PlacementSimulator } from './scheduling.js';
import type { ClusterView } from '../kube/view.js';

/** What becomes of an evicted pod's replacement while the pod's node is out. */
export type Prospect =
  | { readonly kind: 'moves'; readonly to: string }
  | { readonly kind: 'unsure'; readonly reason: string; readonly to?: string }
  /** `crowdedOut` means that it would fit somewhere, but for the other pods of the same drain. */
  | { readonly kind: 'stays'; readonly reason: string; readonly crowdedOut: boolean };

/** One node's turn in a run. */
export interface Turn {
  readonly nodeName: string;
  /** As the kubelet will report it, if the node's size changes. */
  readonly capacityAfter?: { readonly cores: number; readonly memoryBytes: number };
}

/** Where these pods of one node would go if it were drained now. */
export function prospectsOf(view: ClusterView, nodeName: string, pods: readonly Pod[]): Map<Pod, Prospect> {
  const simulator = new PlacementSimulator(view, nodeName);
  return new Map(
    pods.map((pod): [Pod, Prospect] => {
      const reason = simulator.place(pod);
      return [pod, reason === undefined ? { kind: 'moves', to: '' } : { kind: 'stays', reason, crowdedOut: false }];
    }),
  );
}

/**
 * For each turn, the pods with a controller that it evicts. A pod of the view stands for its replacements too, so it is
 * listed again if it has moved to a node whose turn comes later.
 */
export function forecastRun(view: ClusterView, turns: readonly Turn[], scope: DrainScope): Map<Pod, Prospect>[] {
  return turns.map(({ nodeName }) => {
    const pods = evictablePods(view, nodeName, scope).filter((pod) => controllerOf(pod) && !isTerminating(pod));
    return prospectsOf(view, nodeName, pods);
  });
}
