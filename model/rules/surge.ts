import { type DrainScope, evictablePods } from '../kube/eviction.js';
import { controllerOf, isTerminating, nameOf, type Workload } from '../kube/objects.js';
import { isSurged } from '../kube/precautions.js';
import { loneDeployments } from '../kube/surge.js';
import type { ClusterView } from '../kube/view.js';
import { causesOf, servingIn, workloadName, workloadsWithPods } from '../kube/workloads.js';
import { prospectsOf } from '../scheduling/forecast.js';

/** How far the one-replica Deployments of a node are with their second pods. */
export interface Surge {
  /** Yet to be scaled. */
  readonly due: readonly Workload[];
  readonly starting: readonly { readonly workload: Workload; readonly problem: string }[];
  /** With a pod that serves on another node. */
  readonly doubled: readonly Workload[];
  /** Those that get none, each with the reason. */
  readonly skipped: readonly string[];
}

export function surgeOf(view: ClusterView, nodeName: string, scope: DrainScope): Surge {
  const serves = servingIn(view);
  const evicted = evictablePods(view, nodeName, scope).filter((pod) => controllerOf(pod) && !isTerminating(pod));
  const lone = loneDeployments(view, evicted).filter(({ pod }) => serves(pod));
  const willing = lone.filter(({ deployment, obstacle }) => !obstacle && !isSurged(deployment)).map(({ pod }) => pod);
  const prospects = prospectsOf(view, nodeName, willing);
  const verdicts = lone.map(({ deployment, pod, obstacle }) => {
    const prospect = prospects.get(pod);
    const fought = isSurged(deployment) ? 'something has set it back to one replica' : undefined;
    return { deployment, why: obstacle ?? fought ?? (prospect?.kind === 'stays' ? prospect.reason : undefined) };
  });

  const scaled = workloadsWithPods(view).filter(
    ({ workload, pods }) =>
      isSurged(workload) && workload.spec.replicas > 1 && pods.some((pod) => evicted.includes(pod)),
  );
  const progress = scaled.map(({ workload, pods }) => ({
    workload,
    pods: pods.filter((pod) => pod.spec.nodeName !== nodeName),
  }));
  return {
    due: verdicts.flatMap(({ deployment, why }) => (why === undefined ? deployment : [])),
    starting: progress
      .filter(({ pods }) => !pods.some(serves))
      .map(({ workload, pods }) => ({
        workload,
        problem: `${workloadName(workload)} has no second pod ready${causesOf(pods)}`,
      })),
    doubled: progress.flatMap(({ workload, pods }) => (pods.some(serves) ? workload : [])),
    skipped: verdicts.flatMap(({ deployment, why }) => (why === undefined ? [] : `${nameOf(deployment)} (${why})`)),
  };
}
