import { ADDONS } from '../addons/list.js';
import type { Concern } from '../consent/concern.js';
import { listed, printable } from '../util/text.js';
import { budgetConcerns } from './budget-concerns.js';
import { doublyGuarded, heldBy, type Standing, standingsOf } from './budgets.js';
import { outlookOf } from './drain-outlook.js';
import { webhookConcerns } from './webhooks.js';
import { detachErrorsOn } from '../kube/attachments.js';
import { type DrainScope, evictablePods } from '../kube/eviction.js';
import { claimsOf, controllerOf, isServing, isTerminating, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { workloadsWithPods } from '../kube/workloads.js';
import type { Awaited } from '../kube/causes.js';
import { groupBy } from '../util/group.js';

/** Drains that can never end, and what a drain destroys. */
export function drainConcerns(view: ClusterView, nodeName: string, scope: DrainScope = {}): Concern[] {
  const drain = outlookOf(view, nodeName, scope);
  return [
    ...ADDONS.flatMap((addon) => addon.drainConcerns?.(view, drain) ?? []),
    ...budgetConcerns(view, drain),
    ...webhookConcerns(view, drain),
    ...barePods(drain.evicted, nodeName),
    ...deletedClaims(view, drain.evicted, nodeName),
    ...scratchData(drain.evicted, nodeName),
  ];
}

/**
 * What blocks a drain now: one line per cause, and none once the node is empty. `denials` has admission control's last
 * reason for refusing each pod's eviction, by pod name.
 */
export function drainBlockers(
  view: ClusterView,
  nodeName: string,
  scope: DrainScope = {},
  denials: ReadonlyMap<string, string> = new Map(),
): string[] {
  const pods = evictablePods(view, nodeName, scope);
  if (pods.length === 0) return [];
  const running = pods.filter((pod) => !isTerminating(pod)).map(nameOf);
  const denied = running.filter((pod) => denials.has(pod));
  const standings = standingsOf(view, pods);
  const holds = holding(standings);
  const overlaps = doublyGuarded(standings);
  const explained = new Set([
    ...denied,
    ...holds.flatMap(({ held }) => held.map(nameOf)),
    ...overlaps.map(({ pod }) => pod),
  ]);
  const terminating = pods.filter(isTerminating).map(withFinalizers);
  const others = running.filter((pod) => !explained.has(pod));
  return [
    ...[...groupBy(denied, (pod) => denials.get(pod))].map(
      ([reason, names]) => `${listed(names)} could not be evicted: ${printable(reason)}`,
    ),
    ...holds.map(describeHold),
    ...overlaps.map(({ pod, budgets }) => `pod ${pod} is under budgets ${budgets}`),
    ...(terminating.length > 0 ? [`still terminating: ${listed(terminating)}`] : []),
    ...(others.length > 0 ? [`not yet evicted: ${listed(others)}`] : []),
    ...detachErrorsOn(view, nodeName),
  ];
}

/** What a drain that hangs is waiting for: the pods on their way out, and those that its budgets lack. */
export function awaitedByDrain(view: ClusterView, nodeName: string, scope: DrainScope = {}): Awaited {
  const pods = evictablePods(view, nodeName, scope);
  const covered = new Set(holding(standingsOf(view, pods)).flatMap(({ covered }) => covered));
  return {
    pods: [...pods.filter(isTerminating), ...[...covered].filter((pod) => !isServing(pod))],
    // A replacement that could not be created shows only on its workload.
    workloads: workloadsWithPods(view)
      .filter(
        ({ workload, pods }) =>
          pods.some((pod) => covered.has(pod)) && pods.filter(isServing).length < workload.spec.replicas,
      )
      .map(({ workload }) => workload),
  };
}

type Hold = Standing & { readonly held: readonly Pod[] };

/** The API server uses the controller's figure, even while that lags. */
function holding(standings: readonly Standing[]): Hold[] {
  return standings
    .map((standing) => ({
      ...standing,
      held: standing.budget.status.disruptionsAllowed > 0 ? heldBy(standing) : standing.evicted,
    }))
    .filter(({ held }) => held.length > 0);
}

/** A budget knows an evicted pod by name alone, so it can take a StatefulSet's quick successor for evicted too. */
function describeHold({ budget, covered, ready, expected, held }: Hold): string {
  const mistaken = covered.filter(
    (pod) => isServing(pod) && Object.hasOwn(budget.status.disruptedPods ?? {}, pod.metadata.name),
  );
  const lag =
    mistaken.length === 0
      ? ''
      : `, but Kubernetes counts ${listed(mistaken.map(nameOf))} as evicted for up to two minutes`;
  return `budget ${nameOf(budget)} allows no disruption (${ready} of ${expected} ready${lag}) and holds ${listed(held.map(nameOf))}`;
}

function withFinalizers(pod: Pod): string {
  const finalizers = pod.metadata.finalizers ?? [];
  return finalizers.length === 0 ? nameOf(pod) : `${nameOf(pod)} (held by finalizer ${finalizers.join(' and ')})`;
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

/** Kubernetes keeps a deleted claim only while a pod uses it, and gives it to no new pod. */
function deletedClaims({ details }: ClusterView, evicted: readonly Pod[], nodeName: string): Concern[] {
  const deleted = new Set(details?.claims?.filter(isTerminating).map(nameOf));
  const held = evicted.flatMap((pod) =>
    claimsOf(pod).flatMap((claim) => (deleted.has(claim) ? `${claim} (pod ${nameOf(pod)})` : [])),
  );
  if (held.length === 0) return [];
  return [
    {
      rule: 'claim-being-deleted',
      severity: 'refusal',
      message: `These claims were deleted, and last only while a pod uses them, so the drain of ${nodeName} could destroy their data: ${listed(held)}.`,
      remedy:
        "Copy the data or set the volume's reclaim policy to Retain. Then delete the pod, and give its replacement a new claim.",
    },
  ];
}

function scratchData(evicted: readonly Pod[], nodeName: string): Concern[] {
  const pods = evicted.filter((pod) => pod.spec.volumes.some((volume) => volume.emptyDir));
  if (pods.length === 0) return [];
  const message = `The drain of ${nodeName} deletes the emptyDir data of ${listed(pods.map(nameOf))}.`;
  return [{ rule: 'empty-dir', severity: 'note', message }];
}
