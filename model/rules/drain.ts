import { ADDONS } from '../addons/list.js';
import type { Concern } from '../consent/concern.js';
import { listed } from '../util/text.js';
import { budgetConcerns, doublyGuarded, heldBy, standingsOf } from './budgets.js';
import { type DrainScope, evictablePods } from '../kube/eviction.js';
import { controllerOf, isTerminating, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { prospectsOf } from '../scheduling/forecast.js';

/** Drains that can never end, and what a drain destroys. */
export function drainConcerns(view: ClusterView, nodeName: string, scope: DrainScope = {}): Concern[] {
  const evicted = evictablePods(view, nodeName, scope).filter((pod) => !isTerminating(pod));
  const prospects = prospectsOf(view, nodeName, evicted.filter(controllerOf));
  const isIrreplaceable = (pod: Pod): boolean => {
    const prospect = prospects.get(pod);
    return !prospect || (prospect.kind === 'stays' && !prospect.crowdedOut);
  };
  return [
    ...ADDONS.flatMap((addon) => addon.drainConcerns?.(view, { nodeName, evicted, isIrreplaceable }) ?? []),
    ...budgetConcerns(view, nodeName, evicted, isIrreplaceable),
    ...barePods(evicted, nodeName),
    ...scratchData(evicted, nodeName),
  ];
}

/** What holds a drain at this moment: one line a cause, and none once the node is empty. */
export function drainBlockers(view: ClusterView, nodeName: string, scope: DrainScope = {}): string[] {
  const pods = evictablePods(view, nodeName, scope);
  const standings = standingsOf(view, pods);
  const holds = standings
    // The controller's figure is the one that the API server goes by, also while it lags.
    .map((standing) => ({
      ...standing,
      held: standing.budget.status.disruptionsAllowed > 0 ? heldBy(standing) : standing.evicted,
    }))
    .filter(({ held }) => held.length > 0);
  const overlaps = doublyGuarded(standings);
  const explained = new Set([...holds.flatMap(({ held }) => held.map(nameOf)), ...overlaps.map(({ pod }) => pod)]);
  const terminating = pods.filter(isTerminating).map(nameOf);
  const others = pods.filter((pod) => !isTerminating(pod) && !explained.has(nameOf(pod))).map(nameOf);
  return [
    ...holds.map(
      ({ budget, ready, expected, held }) =>
        `budget ${nameOf(budget)} allows no disruption (${ready} of ${expected} ready) and holds ${listed(held.map(nameOf))}`,
    ),
    ...overlaps.map(({ pod, budgets }) => `pod ${pod} is under budgets ${budgets}`),
    ...(terminating.length > 0 ? [`still terminating: ${listed(terminating)}`] : []),
    ...(others.length > 0 ? [`not yet evicted: ${listed(others)}`] : []),
  ];
}

function barePods(evicted: readonly Pod[], nodeName: string): Concern[] {
  const bare = evicted.filter((pod) => !controllerOf(pod));
  if (bare.length === 0) return [];
  return [
    {
      rule: 'bare-pods',
      severity: 'refusal',
      risk: 'delete-bare-pods',
      message: `No controller would recreate ${listed(bare.map(nameOf))} after the drain of ${nodeName}.`,
      remedy: 'Move or delete them yourself.',
    },
  ];
}

function scratchData(evicted: readonly Pod[], nodeName: string): Concern[] {
  const pods = evicted.filter((pod) => pod.spec.volumes.some((volume) => volume.emptyDir));
  if (pods.length === 0) return [];
  const message = `The drain of ${nodeName} deletes the emptyDir data of ${listed(pods.map(nameOf))}.`;
  return [{ rule: 'empty-dir', severity: 'note', message }];
}
