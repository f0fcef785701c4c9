import { MINUTE } from '../util/duration.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import { conditionOf, controllerOf, isActive, isReady, isServing, nameOf, type Pod, type Workload } from './objects.js';
import { calmSince, containersOf, DIED_WITH_ITS_NODE } from './reboots.js';
import { type ClusterView, perView } from './view.js';

/** `Deployment shop/web`. */
export function workloadName(workload: Workload): string {
  return `${workload.kind} ${nameOf(workload)}`;
}

/** The workloads that people name, each with its pods. A Deployment stands for its ReplicaSets. */
export const workloadsWithPods = perView((view): readonly { workload: Workload; pods: readonly Pod[] }[] => {
  const deploymentOf = new Map<string, string>();
  for (const workload of view.workloads) {
    const owner = controllerOf(workload);
    if (owner?.kind !== 'Deployment') continue;
    deploymentOf.set(workloadName(workload), `Deployment ${workload.metadata.namespace}/${owner.name}`);
  }
  const podsOf = groupBy(view.pods, (pod) => {
    const owner = controllerOf(pod);
    const name = owner && `${owner.kind} ${pod.metadata.namespace}/${owner.name}`;
    return name && (deploymentOf.get(name) ?? name);
  });
  return view.workloads
    .filter((workload) => !deploymentOf.has(workloadName(workload)))
    .map((workload) => ({ workload, pods: podsOf.get(workloadName(workload)) ?? [] }));
});

/** Tells whether a pod is serving. On a node that is not Ready, the pod's own Ready condition may be stale. */
export function servingIn(view: ClusterView): (pod: Pod) => boolean {
  const readyNodes = new Set(view.nodes.filter(isReady).map((node) => node.metadata.name));
  return (pod) => isServing(pod) && readyNodes.has(pod.spec.nodeName ?? '');
}

/** Tells whether a pod serves, and is not merely between two crashes. */
export function steadyIn(view: ClusterView): (pod: Pod) => boolean {
  const serves = servingIn(view);
  return (pod) => serves(pod) && !isCrashLooping(pod, view.readAt, calmSince(pod, view));
}

/** The kubelet forgets a container's crashes once it has run for this long. */
const BACKOFF_RESET_MS = 10 * MINUTE;

/** True also in the moments between two crashes, when the pod looks ready. A crash before `since` does not count. */
export function isCrashLooping(pod: Pod, now: number, since = 0): boolean {
  return containersOf(pod).some(({ state, lastState, restartCount }) => {
    if (state.waiting?.reason === 'CrashLoopBackOff') return true;
    const { startedAt = '', finishedAt = '', reason } = lastState.terminated ?? {};
    const [start, crash] = [Date.parse(startedAt), Date.parse(finishedAt)];
    if (reason === DIED_WITH_ITS_NODE || crash < since) return false;
    return restartCount >= 3 && crash - start < BACKOFF_RESET_MS && now - crash < BACKOFF_RESET_MS;
  });
}

export function isUnschedulable(pod: Pod): boolean {
  return conditionOf(pod, 'PodScheduled')?.status === 'False';
}

/** `shop/web-1 (CrashLoopBackOff)`, for a pod that does not serve. */
export function withCause(pod: Pod): string {
  const waiting = [...pod.status.initContainerStatuses, ...pod.status.containerStatuses].find(
    ({ state }) => state.waiting?.reason,
  );
  const fallback = pod.status.phase === 'Running' ? 'not ready' : pod.status.phase;
  const cause = isUnschedulable(pod) ? 'no node takes it' : (waiting?.state.waiting?.reason ?? fallback);
  return `${nameOf(pod)} (${cause})`;
}

/** The end of a sentence that says why these pods do not serve. It is empty if none of them is waited for. */
export function causesOf(pods: readonly Pod[]): string {
  const waiting = pods.filter(isActive);
  return waiting.length === 0 ? '' : `: ${listed(waiting.map(withCause), 3)}`;
}
