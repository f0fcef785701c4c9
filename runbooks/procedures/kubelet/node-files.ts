import type { K3sSetup } from '../../../clients/guest/k3s-setup.js';
import { dropInPath, GuardedFile, ModuleFile, readFoundation } from '../../../clients/guest/kubelet-files.js';
import type { RemoteHost } from '../../../clients/ssh/remote-host.js';
import { defaultsAreFlagsIn } from '../../../model/kubelet/layers.js';
import type { Change } from '../../../model/kubelet/outlook.js';
import type { SurveyedNode } from '../resize/survey.js';
import { changeOf, type Intent } from './intent.js';

export interface NodeFiles {
  /** With what only the node knows. */
  readonly intent: Intent;
  /** The one that carries the settings. */
  readonly file: GuardedFile;
  readonly change: Change;
}

/** What the settings mean for this node's files. `check`, `apply` and `verify` all go by this, so that they agree. */
export async function readNodeFiles(
  host: RemoteHost,
  setup: K3sSetup,
  target: SurveyedNode,
  planned: Intent,
): Promise<NodeFiles> {
  const config = new ModuleFile(host, setup.configFile);
  const { module } = planned;
  const intent = module ? { ...planned, module: { ...module, wasRolledBack: await config.wasRolledBack() } } : planned;
  const foundation = await readFoundation(host, setup, defaultsAreFlagsIn(target.node.status.nodeInfo.kubeletVersion));
  const file = module ? config : new GuardedFile(host, dropInPath(setup));
  return { intent, file, change: changeOf(intent, target, setup, foundation) };
}
