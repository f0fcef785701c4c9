import { listed } from '../util/text.js';
import { standingsOf } from './budgets.js';
import { type DrainScope, evictablePods, ignoresCordon, isMadeByOperator } from '../kube/eviction.js';
import { isServing, isTerminating, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';

/** How far a drain has come. The node is empty when `toEvict` is. */
export interface Emptiness {
  readonly toEvict: readonly Pod[];
  /** The drain's scope, with the pods that may stay. */
  readonly scope: DrainScope;
  /** One line for each budget that would be broken if the pods that came back went down with the node. */
  readonly brokenBudgets: readonly string[];
}

/**
 * No drain can keep off a pod that tolerates the cordon or names its node. So such a pod may stay, if it arrived after
 * the drain began and its budget can do without it. `present` has the uids of the pods that were there at that time.
 * `alsoOut` has the other nodes of a wave, whose pods are lost too, however Ready they still look.
 */
export function emptinessOf(
  view: ClusterView,
  nodeName: string,
  scope: DrainScope,
  present: ReadonlySet<string>,
  alsoOut: readonly string[] = [],
): Emptiness {
  const pods = evictablePods(view, nodeName, scope);
  const comesBack = ignoresCordon(view);
  const returned = pods
    .filter((pod) => !present.has(pod.metadata.uid) && !isTerminating(pod))
    .filter((pod) => comesBack(pod) || isMadeByOperator(pod));
  const broken = standingsOf(view, returned).filter(({ evicted, covered, ready, required }) => {
    const lost = evicted.filter(isServing).length;
    const lostElsewhere = covered.filter((pod) => isServing(pod) && alsoOut.includes(pod.spec.nodeName ?? '')).length;
    return lost > 0 && ready - lost - lostElsewhere < required;
  });
  const needed = new Set(broken.flatMap(({ evicted }) => evicted));
  const staying = new Set(returned.filter((pod) => !needed.has(pod)).map(({ metadata }) => metadata.uid));
  return {
    toEvict: pods.filter(({ metadata }) => !staying.has(metadata.uid)),
    scope: { ...scope, staying },
    brokenBudgets: broken.map(
      ({ budget, evicted, required }) =>
        `${listed(evicted.map(nameOf))} came back onto the cordoned node, and budget ${nameOf(budget)} needs ${required} ready`,
    ),
  };
}
