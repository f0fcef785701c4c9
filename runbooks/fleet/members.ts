import type { Clients } from '../../clients/clients.js';
import type { EtcdMember } from '../../model/kube/members.js';
import { isEtcdMember } from '../../model/kube/objects.js';
import { Unreachable } from '../../model/util/errors.js';
import type { ManagedNode } from './fleet.js';
import { hostOf } from './guests.js';

/** etcd's member list, from the first of these nodes that is a member and answers. */
export async function readMembers(clients: Clients, nodes: readonly ManagedNode[]): Promise<EtcdMember[]> {
  let silence = new Unreachable("No other control plane can be asked for etcd's member list over SSH.");
  for (const { node, server } of nodes) {
    const host = node && isEtcdMember(node) && server.status === 'running' ? hostOf(clients, server) : undefined;
    try {
      if (host) return await host.etcdMembers();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      silence = error;
    }
  }
  throw silence;
}
