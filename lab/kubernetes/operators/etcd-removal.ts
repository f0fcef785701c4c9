import { setTimeout as sleep } from 'node:timers/promises';
import type { Node } from '../api/objects.js';
import { forEach, Reconciler } from '../api/reconciler.js';
import type { Store } from '../api/store.js';
import type { ControlPlane } from '../control-plane/control-plane.js';
import { ADDRESS_ANNOTATION, NAME_ANNOTATION } from './etcd-conditions.js';

const REQUEST = 'etcd.k3s.cattle.io/remove';
const REPLY = 'etcd.k3s.cattle.io/removed-node-name';
const FINALIZER = 'wrangler.cattle.io/managed-etcd-controller';

/**
 * A removal is delayed by this long, because the caller may still await a reply from the server that is to be removed.
 */
const ANSWER_MS = 200;

/** k3s's member controller: it removes the etcd member of a Node that asks for that, or that has been deleted. */
export function removeEtcdMembers(store: Store, controlPlane: ControlPlane): void {
  /** The members of deleted Nodes. For all but the last voter, this stands in for k3s's finalizer. */
  const orphans = new Set<string>();

  /** False for the last voter. As in k3s, a name that etcd does not know counts as removed. */
  async function remove(name: string): Promise<boolean> {
    const member = controlPlane.etcd.memberNamed(name);
    if (!member) return true;
    if (controlPlane.etcd.isLastVoter(member)) return false;
    await sleep(ANSWER_MS);
    await controlPlane.removeMember(member);
    return true;
  }

  async function answer(node: Node): Promise<void> {
    const { [REQUEST]: request, [REPLY]: reply, [NAME_ANNOTATION]: name } = node.metadata.annotations ?? {};
    const annotate = (annotations: Record<string, string | null>): Promise<void> =>
      store.nodes.patch(node, { metadata: { annotations: { [REQUEST]: null, ...annotations } } });
    if (name === undefined) return;
    // The server has joined again, as another member. A member's name begins with that of its node.
    if (reply?.startsWith(`${node.metadata.name}-`) && reply !== name) return annotate({ [REPLY]: null });
    if (request?.toLowerCase() !== 'true') return;
    await annotate((await remove(name)) ? { [REPLY]: name, [NAME_ANNOTATION]: null, [ADDRESS_ANNOTATION]: null } : {});
  }

  /** k3s's finalizer never gets the last voter removed, so that Node is stuck unless it is annotated as removed. */
  async function holdLastVoter(node: Node): Promise<void> {
    const { annotations = {}, finalizers = [], deletionTimestamp, resourceVersion } = node.metadata;
    const member = controlPlane.etcd.memberNamed(annotations[NAME_ANNOTATION] ?? '');
    const isLast = member !== undefined && controlPlane.etcd.isLastVoter(member);
    const wanted = isLast && !(deletionTimestamp !== undefined && annotations[REPLY]);
    if (wanted === finalizers.includes(FINALIZER) || (wanted && deletionTimestamp !== undefined)) return;
    const others = finalizers.filter((finalizer) => finalizer !== FINALIZER);
    await store.nodes.patch(node, {
      metadata: { resourceVersion, finalizers: wanted ? [...others, FINALIZER] : others },
    });
  }

  const { wake } = new Reconciler(store, async () => {
    await forEach(orphans, async (name) => {
      await remove(name);
      orphans.delete(name);
    });
    await forEach(store.nodes.all(), answer);
    await forEach(store.nodes.all(), holdLastVoter);
  });
  controlPlane.on('change', wake);
  store.nodes.on('change', ({ metadata }, _before, gone) => {
    const name = metadata.annotations?.[NAME_ANNOTATION];
    if (gone && name !== undefined && !metadata.annotations?.[REPLY]) orphans.add(name);
    wake();
  });
}
