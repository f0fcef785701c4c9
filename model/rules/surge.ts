import { type DrainScope, evictablePods } from '../kube/eviction.js';
import { controllerOf, isTerminating, nameOf, type Workload } from '../kube/objects.js';
import { isSurged } from '../kube/precautions.js';
import type { ClusterView } from '../kube/view.js';
import { causesOf, servingIn, workloadName, workloadsWithPods } from '../kube/workloads.js';
import { loneDeployments } from './lone-deployments.js';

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
  const verdicts = lone.map(({ deployment, obstacle }) => ({
    deployment,
    why: obstacle ?? (isSurged(deployment) ? 'something has set it back to one replica' : undefined),
  }));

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
