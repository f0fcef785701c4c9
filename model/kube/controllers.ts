import { groupBy } from '../util/group.js';
import { controllerOf, isFinished, nameOf, type Pod } from './objects.js';
import type { ClusterView } from './view.js';
import { workloadsWithPods } from './workloads.js';

export interface Controllers {
  /** As `kubectl rollout restart` takes them. */
  readonly workloads: readonly { readonly namespace: string; readonly resources: readonly string[] }[];
  /** Those that have no workload, such as the instances that a database operator runs. */
  readonly pods: readonly string[];
}

/** What is likely to watch the Kubernetes API. No object says so, but the default service account may read nothing. */
export function controllersIn(view: ClusterView): Controllers {
  const all = workloadsWithPods(view).filter(({ workload }) => workload.kind !== 'ReplicaSet');
  const owned = new Set(all.flatMap(({ pods }) => pods));
  const watching = all.filter(({ pods }) => pods.some(mayWatch)).map(({ workload }) => workload);
  return {
    workloads: [...groupBy(watching, ({ metadata }) => metadata.namespace)]
      .map(([namespace, some]) => ({
        namespace,
        resources: some.map(({ kind, metadata }) => `${kind.toLowerCase()}/${metadata.name}`),
      }))
      .sort((a, b) => a.namespace.localeCompare(b.namespace)),
    pods: view.pods.filter((pod) => !owned.has(pod) && controllerOf(pod)?.kind !== 'Job' && mayWatch(pod)).map(nameOf),
  };
}

function mayWatch(pod: Pod): boolean {
  const { namespace, name } = pod.metadata;
  // k3s's load balancer pods only forward packets, and to restart one would drop connections.
  if (isFinished(pod) || name.startsWith('svclb-')) return false;
  return namespace === 'kube-system' || (pod.spec.serviceAccountName ?? 'default') !== 'default';
}
