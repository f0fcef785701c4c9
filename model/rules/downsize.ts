import type { Concern } from '../consent/concern.js';
import { isFinished } from '../kube/objects.js';
import { addTo, type Amounts, amountsOf, formatAmount, requestsOf } from '../kube/requests.js';
import { type ClusterView, nodeNamed } from '../kube/view.js';

/**
 * Whether a smaller node still holds its reservations, and the pods that it runs now.
 * `memoryBytes` is what the guest will see, which is less than the type's advertised size.
 */
export function downsizeConcerns(
  view: ClusterView,
  nodeName: string,
  newCapacity: { readonly cores: number; readonly memoryBytes: number },
): Concern[] {
  const node = nodeNamed(view, nodeName);
  if (!node) return [];
  const capacity = amountsOf(node.status.capacity);
  const reserved = addTo(new Map(capacity), amountsOf(node.status.allocatable), -1);
  const pods = view.pods.filter((pod) => pod.spec.nodeName === nodeName && !isFinished(pod));
  const requested = pods.reduce<Amounts>((total, pod) => addTo(total, requestsOf(pod)), new Map());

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
      const message = `The pods on ${nodeName} request ${show(needed)} of ${resource}, and it would have ${show(after - kept)} for them.`;
      return [
        {
          rule: 'pods-too-big',
          severity: 'refusal',
          message,
          remedy: 'Move pods to other nodes or lower their requests first, or choose a bigger type.',
        },
      ];
    },
  );
}
