// A finished drain does not mean that Longhorn's data has left the node.
import { longhornVolumesOn, type StorageNode, usesLonghorn } from '../../../model/addons/longhorn.js';
import { listed } from '../../../model/util/text.js';
import { unlessChanged } from '../../engine/journal.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, type Step, waitingOn } from '../../engine/runner.js';

/** On Longhorn's own Node object while the eviction is ours. Its value says whether scheduling was allowed before. */
const EVICTION_IS_OURS = 'k3s-rescale/evicting';
const [WAS_OPEN, WAS_CLOSED] = ['v1', 'v1-closed'];

export function replicasMoved({ session, node }: Work): Step {
  const { kubernetes, accepted } = session;
  let seen: StorageNode | undefined;
  return {
    name: 'Longhorn replicas moved',
    limit: 'drain',
    optional: accepted.includes('lose-local-data'),
    when: () => usesLonghorn(node.fleet.view) && node.server.status === 'running' && node.seen.node !== undefined,
    async check() {
      seen = await kubernetes.storageNode(node.nodeName);
      if (seen && (seen.spec.allowScheduling || !seen.spec.evictionRequested))
        return missing('no eviction is requested');
      const volumes = longhornVolumesOn(await kubernetes.view(), node.nodeName);
      return waitingOn(volumes.length > 0 ? [`still on the node: a replica of ${listed(volumes)}`] : []);
    },
    async act() {
      if (!seen) return;
      const before = seen.metadata.annotations[EVICTION_IS_OURS] ?? (seen.spec.allowScheduling ? WAS_OPEN : WAS_CLOSED);
      const spec = { allowScheduling: false, evictionRequested: true };
      await unlessChanged(
        seen,
        kubernetes.patchStorageNode(seen, spec, { [EVICTION_IS_OURS]: before }),
        "Longhorn's Node",
      );
    },
    remedy: 'Copying large volumes may need a longer --drain-timeout. What has been moved stays moved.',
  };
}

export function evictionWithdrawn({ session: { kubernetes }, node }: Work): Step {
  let seen: StorageNode | undefined;
  return {
    name: 'Longhorn may use the node',
    limit: 'answer',
    when: () => usesLonghorn(node.fleet.view),
    async check() {
      seen = await kubernetes.storageNode(node.nodeName);
      return seen && EVICTION_IS_OURS in seen.metadata.annotations ? missing('our eviction is requested') : done();
    },
    async act() {
      if (!seen) return;
      const spec = {
        allowScheduling: seen.metadata.annotations[EVICTION_IS_OURS] === WAS_OPEN,
        evictionRequested: false,
      };
      await unlessChanged(
        seen,
        kubernetes.patchStorageNode(seen, spec, { [EVICTION_IS_OURS]: null }),
        "Longhorn's Node",
      );
    },
  };
}
