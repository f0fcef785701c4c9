import { ADDONS } from '../addons/list.js';
import type { Concern } from '../consent/concern.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import { type DrainScope, evictablePods, ignoresCordon } from '../kube/eviction.js';
import { controllerOf, isTerminating, nameOf } from '../kube/objects.js';
import { requestsOf } from '../kube/requests.js';
import { PlacementSimulator } from '../scheduling/scheduling.js';
import type { ClusterView } from '../kube/view.js';

/** Names the evicted pods that no other node takes, and that are therefore down until this one returns. */
export function placementConcerns(view: ClusterView, nodeName: string, scope: DrainScope = {}): Concern[] {
  const simulator = new PlacementSimulator(view, nodeName);
  const evicted = evictablePods(view, nodeName, scope)
    .filter(
      (pod) => controllerOf(pod) && !isTerminating(pod) && !ADDONS.some((addon) => addon.servesOnlyItsNode?.(pod)),
    )
    .map((pod) => ({ pod, memory: requestsOf(pod).get('memory') ?? 0 }))
    .sort((a, b) => b.memory - a.memory)
    .map(({ pod }) => pod);
  const homeless = groupBy(evicted, (pod) => simulator.place(pod));
  const concerns = [...homeless].map(([reason, pods]): Concern => ({
    rule: 'pods-down',
    severity: 'warning',
    message: `${listed(pods.map(nameOf))} will be down until ${nodeName} returns: ${reason}.`,
    remedy: 'If that is too long, give them somewhere else to run first.',
  }));

  const named = new Set([...homeless.values()].flat());
  const returning = evicted.filter(ignoresCordon(view)).filter((pod) => !named.has(pod));
  if (returning.length === 0) return concerns;
  const message = `A cordon does not keep ${listed(returning.map(nameOf))} off ${nodeName}; a replacement that lands there goes down with the node.`;
  return [...concerns, { rule: 'pods-ignore-cordon', severity: 'note', message }];
}
