import { CORDON_TAINT, isReady, type KubeNode, nameOf, roleOf, type Taint } from '../kube/objects.js';

/**
 * The nodes to steer the pods of `drained` towards: those that will not be drained later in the run, and that have no
 * taint which it lacks. A worker's pods are not steered towards a control plane, because etcd would share their load.
 */
export function havensFor(drained: KubeNode, nodes: readonly KubeNode[], awaiting: ReadonlySet<string>): KubeNode[] {
  const own = new Set(hardTaintsOf(drained).map(({ key }) => key));
  return nodes.filter(
    (node) =>
      nameOf(node) !== nameOf(drained) &&
      !awaiting.has(nameOf(node)) &&
      isReady(node) &&
      !node.spec.unschedulable &&
      (roleOf(node) === 'worker' || roleOf(drained) === 'control-plane') &&
      hardTaintsOf(node).every(({ key }) => own.has(key)),
  );
}

function hardTaintsOf({ spec }: KubeNode): Taint[] {
  return spec.taints.filter(({ key, effect }) => effect !== 'PreferNoSchedule' && key !== CORDON_TAINT.key);
}
