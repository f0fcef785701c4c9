import { timestamp } from '../../timestamp.js';
import { conditionOf } from '../api/objects.js';
import { forEach, Reconciler } from '../api/reconciler.js';
import type { Store } from '../api/store.js';
import type { ControlPlane } from '../control-plane/control-plane.js';
import type { Server } from '../control-plane/server.js';

export const NAME_ANNOTATION = 'etcd.k3s.cattle.io/node-name';
export const ADDRESS_ANNOTATION = 'etcd.k3s.cattle.io/node-address';

const VOTER = { status: 'True', reason: 'MemberNotLearner', message: 'Node is a voting member of the etcd cluster' };
const UNHEALTHY = { status: 'False', reason: 'Unhealthy', message: 'Node is unhealthy' };
const OUTSIDER = { status: 'False', reason: 'NotAMember', message: 'Node is not a member of the etcd cluster' };

/** Keeps each server's etcd annotations and `EtcdIsVoter` condition true, without k3s's delay of up to 15 seconds. */
export function reportEtcdMembers(store: Store, controlPlane: ControlPlane): void {
  async function report({ name, member, sqlite }: Server): Promise<void> {
    const node = store.nodes.get(name);
    if (!node || !member || sqlite) return;
    const memberName = controlPlane.etcd.nameOf(member);
    if (memberName !== undefined && node.metadata.annotations?.[NAME_ANNOTATION] !== memberName) {
      const address = node.status.addresses?.find(({ type }) => type === 'InternalIP')?.address;
      const annotations = { [NAME_ANNOTATION]: memberName, [ADDRESS_ANNOTATION]: address };
      await store.nodes.patch(node, { metadata: { annotations } });
    }
    const health = member.up ? VOTER : UNHEALTHY;
    const state = memberName === undefined ? OUTSIDER : health;
    if (conditionOf(node, 'EtcdIsVoter')?.reason === state.reason) return;
    const times = { lastHeartbeatTime: timestamp(), lastTransitionTime: timestamp() };
    await store.nodes.patchStatus(node, { conditions: [{ type: 'EtcdIsVoter', ...state, ...times }] });
  }

  const { wake } = new Reconciler(store, () => forEach(controlPlane.servers, report));
  store.nodes.on('change', wake);
  controlPlane.on('change', wake);
}
