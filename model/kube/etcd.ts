import type { Concern } from '../consent/concern.js';
import { counted } from '../util/text.js';
import { conditionOf, isEtcdMember, isReady, type KubeNode, nameOf, roleOf, servesApi } from './objects.js';
import { type ClusterView, nodeNamed } from './view.js';

type Nodes = Pick<ClusterView, 'nodes'>;

/** Whether the cluster can spare this control plane. For a worker there is nothing to say. */
export function etcdConcerns(view: Nodes, nodeName: string): Concern[] {
  const node = nodeNamed(view, nodeName);
  if (!node || roleOf(node) === 'worker') return [];
  const members = view.nodes.filter(isEtcdMember);
  const concerns = members.flatMap((member): Concern[] => {
    const fault = member === node ? undefined : memberFault(member);
    if (fault === undefined) return [];
    const message = `etcd member ${nameOf(member)} is ${fault}, so ${nodeName} cannot go down as well (${counted(members.length, 'member')}, quorum ${quorumOf(members)}).`;
    return [{ rule: 'etcd-member-down', severity: 'refusal', message, remedy: `Bring ${nameOf(member)} back first.` }];
  });

  const cause = downtimeCause(view, node);
  if (cause !== undefined) {
    concerns.push({
      rule: 'api-downtime',
      severity: 'refusal',
      risk: 'api-downtime',
      message: `The Kubernetes API stops while ${nodeName} is out: ${cause}. Pods on other nodes keep running.`,
      remedy: 'Three control planes would avoid it.',
    });
  }
  return concerns;
}

/** Warns if etcd cannot lose this member, because a server may not come back from a power cycle. */
export function redundancyConcerns(view: Nodes, nodeName: string): Concern[] {
  const members = view.nodes.filter(isEtcdMember);
  if (members.length >= 3 || members.every((member) => nameOf(member) !== nodeName)) return [];
  const message = `etcd has ${counted(members.length, 'member')}: if ${nodeName} does not come back, you will have to restore the snapshot.`;
  return [{ rule: 'etcd-no-redundancy', severity: 'warning', message }];
}

/** Whether there is no API at all while this node is off. */
export function stopsApi(view: Nodes, nodeName: string): boolean {
  const node = nodeNamed(view, nodeName);
  return node !== undefined && downtimeCause(view, node) !== undefined;
}

/** Releases of k3s before late 2023 set no such condition. */
export function hasLostVote(node: KubeNode): boolean {
  return isEtcdMember(node) && (conditionOf(node, 'EtcdIsVoter')?.status ?? 'True') !== 'True';
}

function downtimeCause({ nodes }: Nodes, node: KubeNode): string | undefined {
  const members = nodes.filter(isEtcdMember);
  if (isEtcdMember(node) && members.length === 2) return 'etcd needs both of its 2 members';
  const otherServers = nodes.filter((other) => other !== node && servesApi(other));
  if (servesApi(node) && otherServers.length === 0) return 'it is the only control plane';
  if (servesApi(node) && !otherServers.some(isReady)) return 'no other control plane is Ready';
  return isEtcdMember(node) && members.length === 1 ? 'it is the only etcd member' : undefined;
}

function memberFault(member: KubeNode): string | undefined {
  if (!isReady(member)) return 'not Ready';
  return hasLostVote(member)
    ? `not voting (${conditionOf(member, 'EtcdIsVoter')?.reason ?? 'no reason given'})`
    : undefined;
}

function quorumOf(members: readonly KubeNode[]): number {
  return Math.floor(members.length / 2) + 1;
}
