import { pathOf } from '../kubernetes/api/collection.js';
import type { Node } from '../kubernetes/api/objects.js';
import { RESOURCES } from '../kubernetes/api/resources.js';
import type { Store } from '../kubernetes/api/store.js';
import { KEEP_READY_ANNOTATION } from '../kubernetes/kubelet/kubelets.js';
import type { CopiedNode } from './file.js';

/** The lab's kubelets report these themselves. Any other resource, such as a GPU, is taken from the copy. */
const MEASURED = ['cpu', 'memory', 'ephemeral-storage', 'pods'];

/** Gives a server's Node the labels, taints and conditions of the original. A Node that has no server is created. */
export async function copyNode(store: Store, copied: CopiedNode): Promise<void> {
  const node = store.nodes.get(copied.name) ?? (await createNode(store, copied));
  // The roles must stay true to the lab's own control plane.
  const surplus = Object.keys(node.metadata.labels ?? {}).filter((key) => !key.startsWith('node-role.kubernetes.io/'));
  await store.nodes.patch(node, {
    metadata: { labels: { ...Object.fromEntries(surplus.map((key) => [key, null])), ...copied.labels } },
    spec: { taints: copied.taints, unschedulable: copied.cordoned || null },
  });
  const extended = Object.fromEntries(Object.entries(copied.allocatable).filter(([key]) => !MEASURED.includes(key)));
  const conditions = [
    ...copied.pressures.map((type) => ({ type, status: 'True' })),
    { type: 'Ready', status: copied.ready ? 'True' : 'False' },
  ];
  await store.nodes.patchStatus(node, { capacity: extended, allocatable: extended, conditions });
}

function createNode({ client }: Store, { name, labels, ready, allocatable }: CopiedNode): Promise<Node> {
  const metadata = { name, labels, annotations: { [KEEP_READY_ANNOTATION]: String(ready) } };
  return client.send<Node>('POST', pathOf(RESOURCES.Node), { metadata, status: { capacity: allocatable } });
}
