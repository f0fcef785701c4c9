import type { ControlPlane } from './control-plane/control-plane.js';
import type { ClusterEvent } from './lab-cluster.js';

/** Tells of each change in etcd's voters, and each time that it loses its quorum. */
export function announceEtcdChanges(controlPlane: ControlPlane, emit: (event: ClusterEvent) => void): void {
  let members: readonly string[] = [];
  let hadQuorum = false;
  controlPlane.on('change', () => {
    const hasQuorum = controlPlane.etcd.hasQuorum();
    if (hadQuorum && !hasQuorum && members.length > 0) emit({ type: 'quorum-lost' });
    hadQuorum = hasQuorum;
    if (controlPlane.etcdMembers.join() === members.join()) return;
    members = controlPlane.etcdMembers;
    emit({ type: 'etcd-members', members });
  });
}
