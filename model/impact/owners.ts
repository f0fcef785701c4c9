import { servesOnlyItsNode } from '../addons/node-bound.js';
import { belongsToNode, isStatic } from '../kube/eviction.js';
import { controllerOf, isActive, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { groupBy } from '../util/group.js';

/** A workload as people name it, whoever its controller is. */
export interface Owner {
  readonly kind: string;
  readonly name: string;
  /** The pods that are neither finished nor terminating. */
  readonly pods: readonly Pod[];
  readonly perNode: boolean;
}

/** A ReplicaSet's own controller, such as a Deployment or a Rollout, stands for it. A bare pod stands for itself. */
export function ownersIn(view: ClusterView): Owner[] {
  const above = new Map(
    view.workloads.filter(({ kind }) => kind === 'ReplicaSet').map((set) => [nameOf(set), controllerOf(set)]),
  );
  const owned = view.pods.filter(isActive).map((pod) => {
    const { namespace } = pod.metadata;
    const own = isStatic(pod) ? undefined : controllerOf(pod);
    const top = (own?.kind === 'ReplicaSet' ? above.get(`${namespace}/${own.name}`) : undefined) ?? own;
    return { pod, kind: top?.kind ?? 'Pod', name: top ? `${namespace}/${top.name}` : nameOf(pod) };
  });
  return [...groupBy(owned, titleOf).values()].flatMap((members) => {
    const pods = members.map(({ pod }) => pod);
    return members.slice(0, 1).map(({ kind, name }) => ({ kind, name, pods, perNode: pods.every(servesItsNode) }));
  });
}

/** `Deployment shop/web`. */
export function titleOf({ kind, name }: Pick<Owner, 'kind' | 'name'>): string {
  return `${kind} ${name}`;
}

function servesItsNode(pod: Pod): boolean {
  return belongsToNode(pod) || servesOnlyItsNode(pod);
}
