import type { Drain } from '../addons/addon.js';
import { type DrainScope, evictablePods } from '../kube/eviction.js';
import { controllerOf, isServing, isTerminating, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { prospectsOf } from '../scheduling/forecast.js';
import { loneDeployments } from './lone-deployments.js';

/** A drain that has not begun, as the rules about it see it. */
export interface DrainOutlook extends Drain {
  readonly scope: DrainScope;
  /** Tells whether `--surge-pods`, given or not, would have a second pod ready elsewhere before this one goes. */
  readonly canSurge: (pod: Pod) => boolean;
}

export function outlookOf(view: ClusterView, nodeName: string, scope: DrainScope): DrainOutlook {
  const evicted = evictablePods(view, nodeName, scope).filter((pod) => !isTerminating(pod));
  const prospects = prospectsOf(view, nodeName, evicted.filter(controllerOf));
  // Computed lazily, because few drains need it and it scans every workload.
  let lone: ReadonlySet<Pod> | undefined;
  return {
    nodeName,
    evicted,
    scope,
    isIrreplaceable(pod) {
      const prospect = prospects.get(pod);
      return !prospect || (prospect.kind === 'stays' && !prospect.crowdedOut);
    },
    canSurge(pod) {
      lone ??= new Set(loneDeployments(view, evicted).flatMap((each) => (each.obstacle ? [] : each.pod)));
      return lone.has(pod) && isServing(pod);
    },
  };
}
