// Which budgets would block a drain, and whether anything can be expected to relax them.
import { ADDONS } from '../addons/list.js';
import { type Concern, isRefusal, refusal } from '../consent/concern.js';
import { isServing, nameOf } from '../kube/objects.js';
import { runsToCompletion } from '../kube/unrepeatable.js';
import type { ClusterView } from '../kube/view.js';
import { isCrashLooping, isUnschedulable, withCause } from '../kube/workloads.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import { leaderLabelOf, operatorOf } from './budget-keepers.js';
import { disruptionsNeeded, eitherOf, looserBudget, moreReplicas } from './budget-remedies.js';
import { doublyGuarded, heldBy, type Standing, standingsOf, withMoreReplicas } from './budgets.js';
import type { DrainOutlook } from './drain-outlook.js';

/** How a budget blocks a drain if nothing relaxes it. `ways` are the remedies other than a looser budget. */
type Hold = Concern & { readonly ways: readonly string[] };

export function budgetConcerns(view: ClusterView, drain: DrainOutlook): Concern[] {
  const standings = standingsOf(view, drain.evicted);
  const concerns = standings
    // Some operators lift their zero budgets themselves, once the node is cordoned.
    .filter(({ budget, evicted }) => !ADDONS.some((addon) => addon.liftsBudget?.(budget, evicted)))
    .flatMap((standing) => concernAbout(standing, view, drain) ?? []);
  return [...concerns, ...overlaps(standings)];
}

function concernAbout(present: Standing, view: ClusterView, drain: DrainOutlook): Concern | undefined {
  const surged = withMoreReplicas(present, present.evicted.filter(drain.canSurge).length);
  const standing = drain.scope.surgePods ? surged : present;
  const hold = holdOf(standing, view, drain);
  if (!hold) return undefined;

  const { ways, ...concern } = hold;
  const surge = holdOf(surged, view, drain) ? [] : ['add --surge-pods'];
  const operator = operatorOf(standing.budget);
  const leader = leaderLabelOf(view, standing);
  if (standing.evicted.every(runsToCompletion)) {
    const remedy = 'The drain waits for those pods to end. If they need longer, raise timeouts.drain.';
    return { rule: 'budget-of-jobs', severity: 'warning', message: concern.message, remedy };
  }
  if (operator) {
    const opens = leader ? 'moves the leader' : 'opens the budget';
    const remedy = `The drain ends only if ${operator} ${opens} within timeouts.drain.`;
    // A Kubernetes operator rewrites its budget, so editing the budget is no remedy.
    if (!isRefusal(concern)) return { ...concern, remedy: ways.length > 0 ? eitherOf(ways) : remedy };
    return { rule: 'budget-of-operator', severity: 'warning', message: concern.message, remedy };
  }
  if (leader) return ofLeader(standing, leader, drain);

  const remedy = eitherOf([...surge, ...ways, looserBudget(standing, drain.isIrreplaceable)]);
  if (!isRefusal(concern)) return { ...concern, remedy };
  const consent = 'If something relaxes it during the drain, add --accept operator-budget.';
  return { ...concern, remedy: `${remedy} ${consent}`, risk: 'operator-budget' };
}

function ofLeader({ budget, evicted }: Standing, label: string, { nodeName, scope }: DrainOutlook): Concern {
  const rule = 'budget-of-leader';
  const message = `Budget ${nameOf(budget)} protects the leader (${label}), which must move from ${listed(evicted.map(nameOf))} to another node before ${nodeName} can drain.`;
  if (scope.hasDrainHook) {
    return { rule, severity: 'warning', message, remedy: 'The drain ends only if your before-drain hook moves it.' };
  }
  const remedy =
    'Switch over first, or in a --before-drain hook. If an operator does that at the cordon, add --accept operator-budget.';
  return refusal(rule, message, remedy, 'operator-budget');
}

function holdOf(standing: Standing, view: ClusterView, drain: DrainOutlook): Hold | undefined {
  return neverAllows(standing, view, drain) ?? usedUp(standing, view, drain) ?? cannotRefill(standing, drain);
}

function neverAllows(standing: Standing, view: ClusterView, drain: DrainOutlook): Hold | undefined {
  const { budget, expected, required, isBroken } = standing;
  const held = heldBy(standing);
  if (held.length === 0 || (required < expected && !isBroken)) return undefined;
  const cause = isBroken
    ? 'Kubernetes cannot work out how many pods it expects'
    : `it needs ${required} of ${expected} ready`;
  return {
    rule: 'budget-never-allows',
    severity: 'refusal',
    message: `Budget ${nameOf(budget)} can never allow ${listed(held.map(nameOf))} to leave ${drain.nodeName}: ${cause}.`,
    ways: moreReplicas(view, standing, drain.isIrreplaceable),
  };
}

/** Pods that are merely starting may yet free the budget. Pods that crash or have no node will not. */
function usedUp(standing: Standing, view: ClusterView, drain: DrainOutlook): Hold | undefined {
  const { budget, covered, expected, ready, required } = standing;
  if (heldBy(standing).length === 0) return undefined;
  const unready = covered.filter((pod) => !isServing(pod));
  const hopeless = unready.filter((pod) => isCrashLooping(pod, view.readAt) || isUnschedulable(pod));
  const causes = unready.length > 0 ? `: ${listed(unready.map(withCause))}` : '';
  const isEnough = expected - required >= disruptionsNeeded(standing.evicted, drain.isIrreplaceable);
  return {
    rule: 'budget-used-up',
    severity: expected - hopeless.length <= required ? 'refusal' : 'warning',
    message: `Budget ${nameOf(budget)} blocks the drain of ${drain.nodeName}, with ${ready} of ${expected} ready and ${required} needed${causes}.`,
    ways: isEnough ? [`get ${unready.length > 0 ? 'those' : 'its missing'} pods ready`] : [],
  };
}

/** Each evicted pod that cannot start elsewhere uses up one of the budget's disruptions until the node returns. */
function cannotRefill(standing: Standing, { nodeName, isIrreplaceable }: DrainOutlook): Hold | undefined {
  const leaving = standing.evicted.filter(isServing);
  const lost = leaving.filter(isIrreplaceable);
  const allowed = standing.ready - standing.required;
  if (lost.length === 0 || lost.length < allowed || leaving.length <= allowed) return undefined;
  return {
    rule: 'budget-cannot-refill',
    // If the budget allows exactly that many, the drain succeeds only if they happen to be evicted last.
    severity: lost.length > allowed ? 'refusal' : 'warning',
    message: `Budget ${nameOf(standing.budget)} lets ${allowed} of its ${leaving.length} pods on ${nodeName} go, and no other node can take ${listed(lost.map(nameOf))}.`,
    ways: ['give those pods another node to run on'],
  };
}

function overlaps(standings: readonly Standing[]): Concern[] {
  return [...groupBy(doublyGuarded(standings), ({ budgets }) => budgets)].map(([budgets, pods]) => ({
    rule: 'two-budgets',
    severity: 'refusal',
    message: `Budgets ${budgets} cover ${listed(pods.map(({ pod }) => pod))}, and Kubernetes never evicts a pod that has more than one budget.`,
    remedy: 'Delete one of the budgets, or narrow its selector.',
  }));
}
