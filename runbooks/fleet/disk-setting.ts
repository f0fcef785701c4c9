import { kubeletListsOf } from '../../inspector/kubelet-lists.js';
import { isKubeHetznerServer } from '../../model/hcl/kube-hetzner.js';
import type { Fleet, ManagedNode } from './fleet.js';

/** The name of the setting that keeps this node's disk, in the layout that describes it. */
export function diskSetting({ plan }: Pick<Fleet, 'plan'>, node: ManagedNode): string {
  if (node.declared) return 'keepDisk';
  if (!isKubeHetznerServer(node)) return 'keep_disk';
  const isVersion3 = plan && kubeletListsOf(plan, node.address)?.isVersion3;
  if (node.role === 'worker') return isVersion3 ? 'keep_disk_agent_nodes' : 'keep_disk_agents';
  return isVersion3 ? 'keep_disk_control_plane_nodes' : 'keep_disk_cp';
}
