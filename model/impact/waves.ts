// Which nodes can be out of service together.
import { ADDONS } from '../addons/list.js';
import { ownersIn } from './owners.js';
import { type DrainScope, evictablePods, ignoresCordon } from '../kube/eviction.js';
import { controllerOf, type Pod } from '../kube/objects.js';
import { runsToCompletion } from '../kube/unrepeatable.js';
import type { ClusterView } from '../kube/view.js';
import { servingIn } from '../kube/workloads.js';
import { destinationOf, evictedFrom, isWantedElsewhere, type Prospect, prospectsOf } from '../scheduling/forecast.js';
import { Scheduler } from '../scheduling/scheduler.js';
import { standingsOf } from '../rules/budgets.js';

/** The pods of any other controller keep state, or are run by an operator that may count on a majority of them. */
const INTERCHANGEABLE = ['ReplicaSet', 'ReplicationController', 'DaemonSet', 'Node'];

/** The first candidate, plus the others that can go out with it, up to `most` in total. */
export function chooseWave(
  view: ClusterView,
  candidates: readonly string[],
  most: number,
  scope: DrainScope,
): string[] {
  const wave = candidates.slice(0, 1);
  for (const name of candidates.slice(1)) {
    if (wave.length < most && canGoTogether(view, [...wave, name], scope)) wave.push(name);
  }
  return wave;
}

/** False if these nodes together would do harm that none of them does alone. */
function canGoTogether(view: ClusterView, wave: readonly string[], scope: DrainScope): boolean {
  const isIn = (pod: Pod): boolean => wave.includes(pod.spec.nodeName ?? '');
  const spansNodes = (pods: readonly Pod[]): boolean => new Set(pods.map(({ spec }) => spec.nodeName)).size > 1;
  const serves = servingIn(view);

  for (const { pods, perNode } of ownersIn(view)) {
    const living = pods.filter((pod) => !runsToCompletion(pod));
    const hit = living.filter(isIn);
    if (!spansNodes(hit)) continue;
    const keepsState = !perNode && hit.some((pod) => !INTERCHANGEABLE.includes(controllerOf(pod)?.kind ?? ''));
    const losesEveryReadyPod = hit.some(serves) && living.filter(serves).every(isIn);
    if (keepsState || losesEveryReadyPod) return false;
  }
  const sharesReplicas = ADDONS.flatMap((addon) => addon.replicaSets?.(view) ?? []).some(
    (nodes) => new Set(nodes.filter((node) => wave.includes(node))).size > 1,
  );
  if (sharesReplicas) return false;

  const together = drainTogether(view, wave, scope);
  for (const nodeName of wave) {
    const alone = prospectsOf(view, nodeName, evictablePods(view, nodeName, scope).filter(isWantedElsewhere));
    const lacksRoom = [...alone].some(([pod, prospect]) => isWorse(together.get(pod), prospect));
    if (lacksRoom) return false;
  }
  // A pod that finds no other node, or is not evicted, uses up one of its budget's disruptions until the wave is over.
  // So may one that ignores a cordon, because it can land on any node of the wave.
  const comesBack = ignoresCordon(view);
  const mayStay = (pod: Pod): boolean => comesBack(pod) || destinationOf(together.get(pod)) === undefined;
  const down = view.pods.filter((pod) => isIn(pod) && serves(pod) && mayStay(pod));
  const moving = new Set(
    standingsOf(
      view,
      [...together.keys()].filter((pod) => !down.includes(pod)),
    ).map(({ budget }) => budget),
  );
  const breaksBudget = standingsOf(view, down.filter(isWantedElsewhere)).some(
    ({ budget, evicted, ready, required }) =>
      (spansNodes(evicted) || moving.has(budget) || evicted.some(comesBack)) &&
      evicted.length + Number(moving.has(budget)) > ready - required,
  );
  return !breaksBudget;
}

/** The cluster as it will probably be once these nodes have been drained and are back. */
export function afterWave(
  view: ClusterView,
  wave: readonly string[],
  scope: DrainScope,
  awaiting: ReadonlySet<string>,
): ClusterView {
  const prospects = drainTogether(view, wave, scope, awaiting);
  const pods = view.pods.map((pod) => {
    const nodeName = destinationOf(prospects.get(pod));
    return nodeName === undefined ? pod : { ...pod, spec: { ...pod.spec, nodeName } };
  });
  return { ...view, pods };
}

function drainTogether(
  view: ClusterView,
  wave: readonly string[],
  scope: DrainScope,
  avoided?: ReadonlySet<string>,
): Map<Pod, Prospect> {
  const scheduler = new Scheduler(view);
  for (const name of wave) scheduler.reopen(name, { cordoned: true, capacity: undefined });
  return new Map(wave.flatMap((name) => [...scheduler.drain(name, evictedFrom(scheduler, name, scope), avoided)]));
}

function isWorse(together: Prospect | undefined, alone: Prospect): boolean {
  const rank = ['moves', 'unsure', 'stays'];
  return rank.indexOf(together?.kind ?? 'moves') > rank.indexOf(alone.kind);
}
