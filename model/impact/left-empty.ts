import { roleOf } from '../kube/objects.js';
import { type ClusterView, nodeNamed } from '../kube/view.js';
import { listed } from '../util/text.js';
import { ownersIn } from './owners.js';

export interface Drained {
  readonly nodeName: string;
  /** The run took pods off it, so pods belong there even if it has a taint. */
  readonly lostPods: boolean;
}

/** Kubernetes never moves a pod back, so the node that was drained last stays idle while the others carry its share. */
export function leftEmpty(view: ClusterView, drained: readonly Drained[]): string | undefined {
  const occupied = new Set(
    ownersIn(view).flatMap(({ perNode, pods }) => (perNode ? [] : pods.flatMap(({ spec }) => spec.nodeName ?? []))),
  );
  const isOpen = (name: string): boolean =>
    nodeNamed(view, name)?.spec.taints.every(({ effect }) => effect === 'PreferNoSchedule') ?? false;
  const empty = drained
    .filter(({ nodeName, lostPods }) => !occupied.has(nodeName) && (lostPods || isOpen(nodeName)))
    .map(({ nodeName }) => nodeName)
    .filter((name) => isMeantForPods(view, name));
  const names = [...new Set(empty)];
  if (names.length === 0 || occupied.size === 0) return undefined;
  return (
    `${listed(names)} ${names.length > 1 ? 'are' : 'is'} left with no pods but those of DaemonSets, because Kubernetes does not move pods back. ` +
    'New pods will go there. To spread the load now, run "kubectl rollout restart" on Deployments that have several replicas.'
  );
}

/** In a cluster with workers, an empty control plane is normal. */
function isMeantForPods(view: ClusterView, name: string): boolean {
  const node = nodeNamed(view, name);
  if (!node || node.spec.unschedulable) return false;
  return roleOf(node) === 'worker' || view.nodes.every((other) => roleOf(other) !== 'worker');
}
