import type { K3sSetup } from '../../../clients/guest/k3s-setup.js';
import type { GuardedFile } from '../../../clients/guest/kubelet-files.js';
import type { GuestAccess } from '../../../clients/guest/port.js';
import type { Expected } from '../../../model/kubelet/comparison.js';
import { defaultsAreFlagsIn } from '../../../model/kubelet/layers.js';
import { type Change, expectedOf } from '../../../model/kubelet/outlook.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { asWritten, changeOf, type Intent } from './intent.js';

interface NodeFiles {
  /** The intent, completed with what the node's files show. */
  readonly intent: Intent;
  /** The one that carries the settings. */
  readonly file: GuardedFile;
  readonly change: Change;
}

/** What the settings mean for this node's files. `check`, `apply` and `verify` all use this, so that they agree. */
export async function readNodeFiles(
  host: GuestAccess,
  setup: K3sSetup,
  target: ManagedNode,
  planned: Intent,
): Promise<NodeFiles> {
  const config = host.moduleFile(setup);
  const { module } = planned;
  const intent = module ? { ...planned, module: { ...module, wasRolledBack: await config.wasRolledBack() } } : planned;
  const foundation = await foundationOf(host, setup, target);
  const file = module ? config : host.dropIn(setup);
  return { intent, file, change: changeOf(intent, target, setup, foundation) };
}

/** What `configz` must show once a config writer has run, by the file that it wrote. */
export async function expectedAfterWriter(host: GuestAccess, target: ManagedNode, intent: Intent): Promise<Expected> {
  const setup = await host.readSetup();
  const foundation = await foundationOf(host, setup, target);
  return expectedOf(asWritten(intent, setup, foundation));
}

function foundationOf(host: GuestAccess, setup: K3sSetup, { node }: ManagedNode): Promise<Change['foundation']> {
  return host.readFoundation(setup, defaultsAreFlagsIn(node?.status.nodeInfo.kubeletVersion));
}
