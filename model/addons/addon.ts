import type { Concern } from '../consent/concern.js';
import { type Baseline, setEntry } from '../kube/baseline.js';
import type { CustomResource } from '../kube/custom-resource.js';
import { type Budget, type KubeObject, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';

/**
 * Support for one database or storage operator. Its functions are also called for clusters where it is not installed,
 * and then find none of its objects. It leaves out the functions that it does not need.
 */
export interface Addon {
  /** Every view of the cluster lists those that are installed, for `objectsOf`. */
  readonly resources: readonly CustomResource[];
  /** What would keep this drain from ending, and what the drain would cost. */
  drainConcerns?(view: ClusterView, drain: Drain): Concern[];
  /** What is already wrong before the first cordon. */
  initialConcerns?(view: ClusterView): Concern[];
  /** Whether the operator itself lifts this budget over these pods once their node is cordoned. */
  liftsBudget?(budget: Budget, evicted: readonly Pod[]): boolean;
  /** Whether the pod serves only its own node, so that it needs no place on another. */
  servesOnlyItsNode?(pod: Pod): boolean;
  /** A name that is shared by the pods among which the operator moves a Service when one of them goes. */
  failoverGroupOf?(pod: Pod): string | undefined;
  /** The objects that must be no less healthy after a node's turn than at the baseline. */
  watch?(view: ClusterView): Watched[];
  /** For each piece of data that it replicates, the nodes that hold a copy. A wave never includes two of them. */
  replicaSets?(view: ClusterView): string[][];
  readonly switchovers?: Switchovers;
}

export interface Drain {
  readonly nodeName: string;
  readonly evicted: readonly Pod[];
  /** Tells whether a pod has no controller, or no other node that can run it. */
  readonly isIrreplaceable: (pod: Pod) => boolean;
}

/** One object's current state. `watchFault` makes one for an object whose health is a single word. */
export interface Watched {
  readonly object: KubeObject;
  /** Records anything unusual in a new baseline, replacing any entry of the same name. */
  readonly record: (baseline: Baseline) => void;
  /**
   * How it is worse than at the baseline. Not called for an object that is newer than the baseline or is being deleted.
   */
  readonly problems: (baseline: Baseline) => string[];
}

/** The switchovers that a cordon starts, and that the drain waits for. */
interface Switchovers {
  /**
   * One line for each that has not ended. During the wait, only the nodes, the add-on's resources and the pods of
   * `podSelector` are read again.
   */
  pending(view: ClusterView, nodeName: string): string[];
  /** A label selector for the pods that `pending` looks at. Without it, no pods are read. */
  readonly podSelector?: string;
}

/**
 * Watches an object that may keep the fault that it had at the baseline, and may get no other. The problem reads
 * "`title` is `fault`". `addon` is the key under the baseline's `addons`, so it must never change. In a baseline that
 * an older release wrote there is no such key, and then no fault is excused.
 */
export function watchFault(addon: string, object: KubeObject, title: string, fault: string | undefined): Watched {
  const name = nameOf(object);
  return {
    object,
    record(baseline) {
      const part = fault === undefined ? baseline.addons?.[addon] : ((baseline.addons ??= {})[addon] ??= {});
      if (part) setEntry(part, name, fault);
    },
    problems: (baseline) =>
      fault === undefined || fault === baseline.addons?.[addon]?.[name] ? [] : [`${title} is ${fault}`],
  };
}
