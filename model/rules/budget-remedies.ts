// What would let a drain past one particular budget. Each remedy is computed from that budget's figures.
import { claimsOf, controllerOf, isServing, type Pod } from '../kube/objects.js';
import { selectorKeys } from '../kube/selector.js';
import type { ClusterView } from '../kube/view.js';
import { workloadsWithPods } from '../kube/workloads.js';
import { counted } from '../util/text.js';
import { isLeaderLabel } from './budget-keepers.js';
import { heldBy, replicasOf, type Standing, withMoreReplicas } from './budgets.js';
import { forbidsOverlap } from './lone-deployments.js';

type PodTest = (pod: Pod) => boolean;

/** A percentage near 100 is met only by more replicas than anybody would add for a resize. */
const EXTRA_REPLICAS = [1, 2, 3, 4, 5];
const OF_ONE_POD = ['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'];

/**
 * The disruptions that a drain needs: one for each pod that cannot start elsewhere, and one that the others use in
 * turn.
 */
export function disruptionsNeeded(leaving: readonly Pod[], isIrreplaceable: PodTest): number {
  const lost = leaving.filter(isIrreplaceable).length;
  return lost < leaving.length ? lost + 1 : lost;
}

/** The smallest edit of the budget that lets all its pods leave the node. */
export function looserBudget(standing: Standing, isIrreplaceable: PodTest): string {
  const { budget, evicted, expected, ready, isBroken } = standing;
  const { maxUnavailable, unhealthyPodEvictionPolicy: policy } = budget.spec;
  const serving = evicted.filter(isServing);
  const required = ready - disruptionsNeeded(serving, isIrreplaceable);
  const count =
    maxUnavailable === undefined
      ? `minAvailable: ${required}`
      : isBroken
        ? `minAvailable: ${required} in place of maxUnavailable`
        : `maxUnavailable: ${expected - required}`;
  const edits = [
    ...(serving.length > 0 ? [count] : []),
    ...(serving.length < evicted.length && policy !== 'AlwaysAllow' ? ['unhealthyPodEvictionPolicy: AlwaysAllow'] : []),
  ];
  return `give the budget ${edits.join(' and ')}`;
}

/** Suggests more replicas only if they would start on other nodes, fall under the budget, and free it. */
export function moreReplicas(view: ClusterView, standing: Standing, isIrreplaceable: PodTest): string[] {
  const { budget, evicted, covered } = standing;
  const mustRunAlone = (pod: Pod): boolean =>
    workloadsWithPods(view).some(
      ({ workload, pods }) => pods.length === 1 && pods[0] === pod && forbidsOverlap(workload),
    );
  const canGrow = (pod: Pod): boolean => {
    const kind = controllerOf(pod)?.kind;
    // The pods of a Deployment share their claims.
    const isScalable = kind === 'StatefulSet' || (kind === 'ReplicaSet' && claimsOf(pod).length === 0);
    const isSingledOut =
      replicasOf(view, pod).some((replica) => !covered.includes(replica)) ||
      selectorKeys(budget.spec.selector).some(
        (key) => OF_ONE_POD.includes(key) || isLeaderLabel(key, pod.metadata.labels[key]),
      );
    return isScalable && !mustRunAlone(pod) && !isSingledOut && isServing(pod) && !isIrreplaceable(pod);
  };
  const extra = EXTRA_REPLICAS.find((count) => heldBy(withMoreReplicas(standing, count)).length === 0);
  return extra !== undefined && evicted.every(canGrow) ? [`add ${counted(extra, 'replica')}`] : [];
}

/** "Do this, do that, or do the other." */
export function eitherOf(ways: readonly string[]): string {
  const text = ways.map((way, index) => (index > 0 && index === ways.length - 1 ? `or ${way}` : way)).join(', ');
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}
