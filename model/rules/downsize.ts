import type { Concern } from '../consent/concern.js';
import { type DrainScope, evictablePods } from '../kube/eviction.js';
import { controllerOf, isActive, nameOf, type Pod } from '../kube/objects.js';
import { addTo, amountsOf, formatAmount, requestsOf, totalRequestsOf } from '../kube/requests.js';
import { type ClusterView, nodeNamed, podsOn } from '../kube/view.js';
import { destinationOf, forecastRun, type Prospect, type Turn } from '../scheduling/forecast.js';
import { listed } from '../util/text.js';

/**
 * For each turn, whether a node that shrinks still fits its reservations and the pods that no other node can run. The
 * turns are checked together, because a node that has shrunk has less room for the pods of the next.
 */
export function downsizeConcerns(view: ClusterView, turns: readonly Turn[], scope: DrainScope = {}): Concern[][] {
  const forecast = forecastRun(view, turns, scope);
  return turns.map((turn, index) =>
    ofTurn(view, turn, podsAfter(view, turn.nodeName, forecast[index] ?? new Map<Pod, Prospect>(), scope)),
  );
}

/** The pods on a node after its turn: those that are never evicted, and those that wait for it to return. */
function podsAfter(
  view: ClusterView,
  nodeName: string,
  prospects: ReadonlyMap<Pod, Prospect>,
  scope: DrainScope,
): Pod[] {
  const here = podsOn(view, nodeName).filter(isActive);
  const deleted = evictablePods(here, nodeName, scope).filter((pod) => !controllerOf(pod));
  return [...new Set([...here, ...prospects.keys()])].filter(
    (pod) => !deleted.includes(pod) && destinationOf(prospects.get(pod)) === undefined,
  );
}

function ofTurn(view: ClusterView, { nodeName, capacityAfter: newCapacity }: Turn, pods: readonly Pod[]): Concern[] {
  const node = nodeNamed(view, nodeName);
  if (!node || !newCapacity) return [];
  const capacity = amountsOf(node.status.capacity);
  const reserved = addTo(new Map(capacity), amountsOf(node.status.allocatable), -1);
  const requested = totalRequestsOf(pods);

  return Object.entries({ cpu: newCapacity.cores * 1000, memory: newCapacity.memoryBytes }).flatMap(
    ([resource, after]): Concern[] => {
      if (after >= (capacity.get(resource) ?? 0)) return [];
      const show = (amount: number): string => formatAmount(resource, amount);
      const kept = reserved.get(resource) ?? 0;
      if (kept >= after) {
        const message = `${nodeName} reserves ${show(kept)} of ${resource} and would have only ${show(after)}: its kubelet would not start.`;
        return [
          {
            rule: 'reservations-too-big',
            severity: 'refusal',
            message,
            remedy: 'Lower the reservations first, or choose a bigger type.',
          },
        ];
      }
      const needed = requested.get(resource) ?? 0;
      if (needed <= after - kept) return [];
      const share = (pod: Pod): number => requestsOf(pod).get(resource) ?? 0;
      const largest = pods.filter((pod) => share(pod) > 0).sort((a, b) => share(b) - share(a));
      const message =
        `The pods that cannot leave ${nodeName} request ${show(needed)} of ${resource}, ` +
        `and it would have ${show(after - kept)} for them: ${listed(largest.map(nameOf), 3)}.`;
      return [
        {
          rule: 'pods-too-big',
          severity: 'refusal',
          message,
          remedy: 'Make room for them on other nodes or lower their requests first, or choose a bigger type.',
        },
      ];
    },
  );
}
