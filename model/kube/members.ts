// etcd's own member list, which alone shows a member that has no Node.
import { isEtcdMember, type KubeNode, nameOf } from './objects.js';

/** k3s removes a Node's etcd member when the Node has this annotation with the value "true". */
export const REMOVE_MEMBER = 'etcd.k3s.cattle.io/remove';
/** k3s replies with this annotation. It also sets it for a member that it did not find, so it proves nothing. */
export const REMOVED_MEMBER = 'etcd.k3s.cattle.io/removed-node-name';

export interface EtcdMember {
  /** Empty until the member has first started. */
  readonly name: string;
  readonly isLearner: boolean;
}

/** k3s names a member for its node, and adds eight hexadecimal digits. */
function nodeNameOfMember({ name }: EtcdMember): string {
  return name.replace(/-[0-9a-f]{8}$/, '');
}

export function membersOfNode(members: readonly EtcdMember[], nodeName: string): EtcdMember[] {
  return members.filter((member) => nodeNameOfMember(member) === nodeName);
}

/** Each way in which the voting members are not exactly the Nodes that say they are members. */
export function membershipProblems(members: readonly EtcdMember[], nodes: readonly KubeNode[]): string[] {
  const names = nodes.filter(isEtcdMember).map(nameOf);
  const strays = members.filter((member) => !names.includes(nodeNameOfMember(member)));
  return [
    ...strays.map(({ name }) => `etcd has a member (${name || 'not started yet'}) that is not a Node of the cluster`),
    ...names.flatMap((name) => {
      const [member, ...more] = membersOfNode(members, name);
      if (!member) return `${name} is not on etcd's member list`;
      if (more.length > 0) return `etcd has ${more.length + 1} members for ${name}`;
      return member.isLearner ? `${name} has no vote in etcd yet` : [];
    }),
  ];
}
