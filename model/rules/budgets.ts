import { ADDONS } from '../addons/list.js';
import type { Concern } from '../consent/concern.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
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
import { isCrashLooping, isUnschedulable, withCause } from '../kube/workloads.js';

/** A budget, as it stands towards the pods that a drain wants to evict. */
export interface Standing {
  readonly budget: Budget;
  readonly evicted: readonly Pod[];
  readonly covered: readonly Pod[];
  readonly expected: number;
  readonly ready: number;
  readonly required: number;
}

const namespaceOf = (pod: Pod): string => pod.metadata.namespace;
const livingPods = perView((view) =>
  groupBy(
    view.pods.filter((pod) => !isFinished(pod)),
    namespaceOf,
  ),
);

/** The budgets that guard any of these pods. The API server asks no budget about a pending or terminating pod. */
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
    return [{ budget, evicted, covered, expected, ready, required: requiredOf(budget, expected) }];
  });
}

/** The evicted pods that the budget would refuse to let go at this moment. */
export function heldBy({ budget, evicted, ready, required }: Standing): Pod[] {
  if (ready > required && !isBroken(budget)) return [];
  const unreadyMayGo = budget.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (ready >= required && required > 0);
  return evicted.filter((pod) => isServing(pod) || !unreadyMayGo);
}

export function budgetConcerns(
  view: ClusterView,
  nodeName: string,
  evicted: readonly Pod[],
  isIrreplaceable: (pod: Pod) => boolean,
): Concern[] {
  const standings = standingsOf(view, evicted);
  const concerns = standings
    // Some operators lift their zero budgets themselves, once the node is cordoned.
    .filter(({ budget, evicted }) => !ADDONS.some((addon) => addon.liftsBudget?.(budget, evicted)))
    .map(
      (standing) =>
        neverAllows(standing, nodeName) ??
        usedUp(standing, nodeName, view.readAt) ??
        cannotRefill(standing, nodeName, isIrreplaceable),
    );
  return [...concerns.filter((concern) => concern !== undefined), ...overlaps(standings)];
}

function neverAllows(standing: Standing, nodeName: string): Concern | undefined {
  const { budget, expected, required } = standing;
  const held = heldBy(standing);
  if (held.length === 0 || (required < expected && !isBroken(budget))) return undefined;
  const cause = isBroken(budget)
    ? 'Kubernetes cannot work out how many pods it expects'
    : `it needs ${required} of ${expected} ready`;
  const message = `Budget ${nameOf(budget)} can never allow ${listed(held.map(nameOf))} to leave ${nodeName}: ${cause}.`;
  const owner = controllerOf(budget);
  return owner
    ? {
        rule: 'budget-of-operator',
        severity: 'warning',
        message,
        remedy: `The drain ends only if the operator of ${owner.kind} ${owner.name} lifts the budget.`,
      }
    : {
        rule: 'budget-never-allows',
        severity: 'refusal',
        message,
        remedy: 'Add a replica, or loosen the budget for the time of the resize.',
      };
}

/** Pods that are merely starting may yet free the budget. Pods that crash or have no node will not. */
function usedUp(standing: Standing, nodeName: string, now: number): Concern | undefined {
  const { budget, covered, expected, ready, required } = standing;
  if (heldBy(standing).length === 0) return undefined;
  const unready = covered.filter((pod) => !isServing(pod));
  const hopeless = unready.filter((pod) => isCrashLooping(pod, now) || isUnschedulable(pod));
  const causes = unready.length > 0 ? `: ${listed(unready.map(withCause))}` : '';
  return {
    rule: 'budget-used-up',
    severity: expected - hopeless.length <= required ? 'refusal' : 'warning',
    message: `Budget ${nameOf(budget)} holds the drain of ${nodeName}, with ${ready} of ${expected} ready and ${required} needed${causes}.`,
    remedy: 'Get those pods ready, or loosen the budget.',
  };
}

/** Each evicted pod that cannot start elsewhere uses up one of the budget's disruptions for good. */
function cannotRefill(
  standing: Standing,
  nodeName: string,
  isIrreplaceable: (pod: Pod) => boolean,
): Concern | undefined {
  const leaving = standing.evicted.filter(isServing);
  const lost = leaving.filter(isIrreplaceable);
  const allowed = standing.ready - standing.required;
  if (lost.length === 0 || lost.length < allowed || leaving.length <= allowed) return undefined;
  return {
    rule: 'budget-cannot-refill',
    // With just as many as it allows, the drain ends if they happen to go last.
    severity: lost.length > allowed ? 'refusal' : 'warning',
    message: `Budget ${nameOf(standing.budget)} lets ${allowed} of its ${leaving.length} pods on ${nodeName} go, and no other node can take ${listed(lost.map(nameOf))}.`,
    remedy: 'Make room for them on another node, or loosen the budget.',
  };
}

/** Each pod that more than one budget guards, with those budgets. */
export function doublyGuarded(standings: readonly Standing[]): { pod: string; budgets: string }[] {
  const pairs = standings.flatMap(({ budget, evicted }) => evicted.map((pod) => ({ pod, budget })));
  return [...groupBy(pairs, ({ pod }) => nameOf(pod))]
    .filter(([, guards]) => guards.length > 1)
    .map(([pod, guards]) => ({ pod, budgets: guards.map(({ budget }) => nameOf(budget)).join(' and ') }));
}

function overlaps(standings: readonly Standing[]): Concern[] {
  return [...groupBy(doublyGuarded(standings), ({ budgets }) => budgets)].map(([budgets, pods]) => ({
    rule: 'two-budgets',
    severity: 'refusal',
    message: `Budgets ${budgets} cover ${listed(pods.map(({ pod }) => pod))}, and Kubernetes evicts no pod that is under more than one.`,
    remedy: 'Delete one of the budgets, or narrow its selector.',
  }));
}

/** Kubernetes rounds a percentage up, in both fields. */
function requiredOf({ spec: { minAvailable, maxUnavailable } }: Budget, expected: number): number {
  const scaled = (value: number | string): number =>
    typeof value === 'number' ? value : Math.ceil((parseInt(value, 10) * expected) / 100);
  return maxUnavailable === undefined ? scaled(minAvailable ?? 0) : Math.max(0, expected - scaled(maxUnavailable));
}

/** As with `maxUnavailable` over the pods of a Job, which has no scale. */
function isBroken(budget: Budget): boolean {
  return conditionOf(budget, 'DisruptionAllowed')?.reason === 'SyncFailed';
}
