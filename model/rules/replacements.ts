import { type Baseline, isNewerThan } from '../kube/baseline.js';
import { controllerOf, isActive, isTerminating, type Pod, type Workload } from '../kube/objects.js';
import { runsToCompletion } from '../kube/unrepeatable.js';
import type { ClusterView } from '../kube/view.js';
import { isUnschedulable, servingIn, workloadsWithPods } from '../kube/workloads.js';
import { readyPodsNeeded } from './health.js';

/** What is not serving yet after a drain, but could be if given time. */
export interface Replacements {
  readonly pods: readonly Pod[];
  /** Those whose controller has yet to make a pod. */
  readonly unmade: readonly Workload[];
  /** Whether some pod is down until the node returns. */
  readonly hasHomeless: boolean;
}

/** `before` is the cluster before the drain. It tells which operators' pods were well, which the baseline only counts. */
export function replacementsIn(
  view: ClusterView,
  nodeName: string,
  baseline: Baseline,
  before: ClusterView,
): Replacements {
  const serves = servingIn(view);
  const isOnItsWay = (pod: Pod): boolean =>
    isActive(pod) && !serves(pod) && !isUnschedulable(pod) && pod.spec.nodeName !== nodeName;

  const all = workloadsWithPods(view);
  const short = all.filter(
    ({ workload, pods }) =>
      workload.kind !== 'DaemonSet' &&
      !isNewerThan(baseline, workload) &&
      !isTerminating(workload) &&
      pods.filter(serves).length < readyPodsNeeded(workload, baseline),
  );
  const builtIn = new Set(all.flatMap(({ pods }) => pods));
  const served = servingIn(before);
  const earlier = new Set(before.pods.map(({ metadata }) => metadata.uid));
  const unwell = new Set(before.pods.filter((pod) => isActive(pod) && !served(pod)).map(ownerOf));
  const ofOperators = view.pods.filter(
    (pod) =>
      !builtIn.has(pod) &&
      controllerOf(pod) &&
      !runsToCompletion(pod) &&
      !earlier.has(pod.metadata.uid) &&
      !unwell.has(ownerOf(pod)),
  );
  const needed = [...short.flatMap(({ pods }) => pods), ...ofOperators];
  return {
    pods: needed.filter(isOnItsWay),
    // A StatefulSet makes no further pod while one is not ready.
    unmade: short.flatMap(({ workload, pods }) => (pods.filter(isActive).every(serves) ? workload : [])),
    hasHomeless: needed.some((pod) => isActive(pod) && (isUnschedulable(pod) || pod.spec.nodeName === nodeName)),
  };
}

/** It has its image and its volumes, and so needs nothing more of the API to run. */
export function hasStarted({ status }: Pod): boolean {
  const containers = [...status.initContainerStatuses, ...status.containerStatuses];
  return status.phase === 'Running' || containers.some(({ state, restartCount }) => state.running ?? restartCount > 0);
}

function ownerOf(pod: Pod): string {
  const { kind = '', name = '' } = controllerOf(pod) ?? {};
  return `${kind} ${pod.metadata.namespace}/${name}`;
}
