// What can be wrong with a node or a workload. The baseline records it, and the health check compares with that.
import { hasLostVote } from '../kube/etcd.js';
import { isFinished, isReady, type KubeNode, type Pod, pressuresOf, type Workload } from '../kube/objects.js';

export function nodeFaults(node: KubeNode): string[] {
  return [
    ...(isReady(node) ? [] : ['is not Ready']),
    ...(hasLostVote(node) ? ['is not a voting etcd member'] : []),
    ...pressuresOf(node).map((pressure) => `has ${pressure}`),
  ];
}

/** The controller has not yet acted on the latest spec. */
export function hasUnobservedSpec({ metadata, status }: Workload): boolean {
  return status.observedGeneration < metadata.generation;
}

/** A DaemonSet's pods that fail the test, and `undefined` for each pod that it lacks. */
export function daemonGaps(
  daemonSet: Workload,
  pods: readonly Pod[],
  passes: (pod: Pod) => boolean,
): (Pod | undefined)[] {
  const living = pods.filter((pod) => !isFinished(pod));
  const missing = Math.max(0, daemonSet.status.desiredNumberScheduled - living.length);
  return [...living.filter((pod) => !passes(pod)), ...Array.from({ length: missing }, () => undefined)];
}

/** Until it is scheduled, a DaemonSet's pod names its node only in its affinity. */
export function daemonNode({ spec }: Pod): string {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return spec.nodeName ?? terms?.[0]?.matchFields[0]?.values[0] ?? '';
}
