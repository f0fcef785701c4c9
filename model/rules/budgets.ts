import { groupBy } from '../util/group.js';
import {
  type Budget,
  conditionOf,
  controllerOf,
  isFinished,
  isServing,
  isTerminating,
  nameOf,
  type Pod,
} from '../kube/objects.js';
import { selects } from '../kube/selector.js';
import { type ClusterView, perView } from '../kube/view.js';

/** A budget's state with respect to the pods that a drain wants to evict. */
export interface Standing {
  readonly budget: Budget;
  readonly evicted: readonly Pod[];
  readonly covered: readonly Pod[];
  readonly expected: number;
  readonly ready: number;
  readonly required: number;
  /** Kubernetes cannot work out how many pods it expects, and so allows no disruption. */
  readonly isBroken: boolean;
}

const namespaceOf = (pod: Pod): string => pod.metadata.namespace;
const livingPods = perView((view) =>
  groupBy(
    view.pods.filter((pod) => !isFinished(pod)),
    namespaceOf,
  ),
);

/** The budgets that cover any of these pods. The API server checks no budget for a pending or terminating pod. */
export function standingsOf(view: ClusterView, evicted: readonly Pod[]): Standing[] {
  const guarded = groupBy(
    evicted.filter((pod) => pod.status.phase !== 'Pending' && !isTerminating(pod)),
    namespaceOf,
  );
  return view.budgets.flatMap((budget) => {
    const under = (pods: Map<string, Pod[]>): Pod[] =>
      pods.get(budget.metadata.namespace)?.filter((pod) => selects(budget.spec.selector, pod.metadata.labels)) ?? [];
    const evicted = under(guarded);
    if (evicted.length === 0) return [];
    const covered = under(livingPods(view));
    const expected = budget.status.expectedPods || covered.length;
    const ready = covered.filter(isServing).length;
    const required = requiredOf(budget, expected);
    return [{ budget, evicted, covered, expected, ready, required, isBroken: cannotBeCounted(budget, covered) }];
  });
}

/** The budget's state with this many more replicas, all of them ready on other nodes. */
export function withMoreReplicas(standing: Standing, count: number): Standing {
  const expected = standing.expected + count;
  return { ...standing, expected, ready: standing.ready + count, required: requiredOf(standing.budget, expected) };
}

/** The living pods that have the same controller as this one, itself included. */
export function replicasOf(view: ClusterView, pod: Pod): Pod[] {
  const owner = controllerOf(pod);
  return (livingPods(view).get(namespaceOf(pod)) ?? []).filter((other) => {
    const theirs = controllerOf(other);
    return owner && theirs?.kind === owner.kind && theirs.name === owner.name;
  });
}

/** The evicted pods that the budget would refuse to let go at this moment. */
export function heldBy({ budget, evicted, ready, required, isBroken }: Standing): Pod[] {
  if (ready > required && !isBroken) return [];
  const unreadyMayGo = budget.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (ready >= required && required > 0);
  return evicted.filter((pod) => isServing(pod) || !unreadyMayGo);
}

/** Each pod that more than one budget guards, with those budgets. */
export function doublyGuarded(standings: readonly Standing[]): { pod: string; budgets: string }[] {
  const pairs = standings.flatMap(({ budget, evicted }) => evicted.map((pod) => ({ pod, budget })));
  return [...groupBy(pairs, ({ pod }) => nameOf(pod))]
    .filter(([, guards]) => guards.length > 1)
    .map(([pod, guards]) => ({ pod, budgets: guards.map(({ budget }) => nameOf(budget)).join(' and ') }));
}

/** Kubernetes rounds a percentage up, in both fields. */
function requiredOf({ spec: { minAvailable, maxUnavailable } }: Budget, expected: number): number {
  const scaled = (value: number | string): number =>
    typeof value === 'number' ? value : Math.ceil((parseInt(value, 10) * expected) / 100);
  return maxUnavailable === undefined ? scaled(minAvailable ?? 0) : Math.max(0, expected - scaled(maxUnavailable));
}

/** Only a `minAvailable` that is a plain number can do without the scale of the pods' controllers, which a Job lacks. */
function cannotBeCounted(budget: Budget, covered: readonly Pod[]): boolean {
  const { minAvailable, maxUnavailable } = budget.spec;
  const needsScale = maxUnavailable !== undefined || typeof minAvailable === 'string';
  return (
    conditionOf(budget, 'DisruptionAllowed')?.reason === 'SyncFailed' || (needsScale && !covered.some(controllerOf))
  );
}
