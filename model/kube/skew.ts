import { type KubeNode, type Role, roleOf } from './objects.js';

/** Why a node of this version may not join these, by Kubernetes' version skew policy. */
export function skewProblem(version: string, role: Role, nodes: readonly KubeNode[]): string | undefined {
  const own = minorOf(version);
  for (const node of nodes) {
    const { kubeletVersion: other = '' } = node.status.nodeInfo;
    const ahead = own - minorOf(other);
    const than = `${node.metadata.name}'s ${other}`;
    if (role === 'worker' && roleOf(node) === 'control-plane') {
      if (ahead > 0) return `${version} is newer than ${than}, and a kubelet may never be newer than an API server`;
      if (ahead < -3) return `${version} is more than three minor versions behind ${than}`;
    }
    if (role === 'control-plane' && roleOf(node) === 'control-plane' && Math.abs(ahead) > 1)
      return `${version} is more than one minor version from ${than}`;
    if (role === 'control-plane' && ahead < 0)
      return `${version} is older than ${than}, and an API server may never be older than a kubelet`;
  }
  return undefined;
}

/** Not a number for a version that cannot be read, which then fails every comparison. */
function minorOf(version: string): number {
  return Number(/^v?1\.(\d+)/.exec(version)?.[1]);
}
