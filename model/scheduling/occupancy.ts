import { type AffinityTerm, isFinished, isTerminating, nameOf, type Pod } from '../kube/objects.js';
import { NAMESPACE_NAME_LABEL, selects } from '../kube/selector.js';
import type { ClusterView } from '../kube/view.js';
import { type Needs, needsIn } from './needs.js';
import { PodIndex } from './pod-index.js';
import { Room } from './room.js';

/** The limits that hold on every node, for when the CSINodes cannot be read. */
export const KNOWN_ATTACH_LIMITS: ReadonlyMap<string, number> = new Map([
  ['csi.hetzner.cloud', 16],
  ['driver.longhorn.io', Infinity],
]);

/** Which pod is on which node. It starts as the view has it, and pods can then be moved. */
export class Occupancy {
  readonly rooms: readonly Room[];
  readonly index: PodIndex;
  readonly needsOf: (pod: Pod) => Needs;
  /** The pods that had no node in the view, and have none yet. */
  readonly pending = new Set<Pod>();
  readonly terminating: readonly Pod[];
  readonly #roomOf = new Map<Pod, Room>();
  readonly #namespaceLabels: ReadonlyMap<string, Readonly<Record<string, string>>>;

  constructor(readonly view: ClusterView) {
    const limits = attachLimitsIn(view);
    const rooms = new Map(view.nodes.map((node) => [nameOf(node), new Room(node, limits(nameOf(node)))]));
    const pods = view.pods.filter((pod) => !isFinished(pod));
    this.rooms = [...rooms.values()];
    this.index = new PodIndex(pods);
    this.needsOf = needsIn(view);
    this.terminating = pods.filter(isTerminating);
    this.#namespaceLabels = new Map(view.details?.namespaces?.map(({ metadata }) => [metadata.name, metadata.labels]));
    for (const pod of pods) {
      const room = rooms.get(pod.spec.nodeName ?? '');
      if (room) this.put(pod, room);
      else if (!pod.spec.nodeName && !isTerminating(pod)) this.pending.add(pod);
    }
    this.#attachUnused(rooms);
  }

  roomOf(pod: Pod): Room | undefined {
    return this.#roomOf.get(pod);
  }

  /** Moves a pod to a node, or off its node. */
  put(pod: Pod, room: Room | undefined): void {
    this.#roomOf.get(pod)?.remove(pod, this.needsOf(pod));
    room?.add(pod, this.needsOf(pod));
    if (room) this.#roomOf.set(pod, room);
    else this.#roomOf.delete(pod);
  }

  /** Whether a term of `owner` is aimed at `pod`. */
  covers(term: AffinityTerm, owner: Pod, pod: Pod): boolean {
    const { namespace, labels } = pod.metadata;
    if (!selects(term.labelSelector, labels)) return false;
    if (term.namespaces.length === 0 && !term.namespaceSelector) return namespace === owner.metadata.namespace;
    const ofNamespace = { [NAMESPACE_NAME_LABEL]: namespace, ...this.#namespaceLabels.get(namespace) };
    return term.namespaces.includes(namespace) || selects(term.namespaceSelector, ofNamespace);
  }

  /** A volume that is attached takes a slot, also if no pod there uses it. */
  #attachUnused(rooms: ReadonlyMap<string, Room>): void {
    const volumes = new Map(this.view.volumes.map((volume) => [nameOf(volume), volume.spec.csi]));
    for (const { spec } of this.view.attachments) {
      const [room, csi] = [rooms.get(spec.nodeName), volumes.get(spec.source.persistentVolumeName ?? '')];
      if (!room || !csi) continue;
      const isUsed = [...room.pods].some((pod) =>
        this.needsOf(pod).handles.get(csi.driver)?.includes(csi.volumeHandle),
      );
      if (!isUsed) room.attach(csi.driver, csi.volumeHandle);
    }
  }
}

function attachLimitsIn({ details }: ClusterView): (nodeName: string) => ReadonlyMap<string, number> {
  if (!details?.csiNodes) return () => KNOWN_ATTACH_LIMITS;
  const drivers = new Map(details.csiNodes.map((csiNode) => [nameOf(csiNode), csiNode.spec.drivers]));
  return (nodeName) =>
    new Map(drivers.get(nodeName)?.map(({ name, allocatable }) => [name, allocatable?.count ?? Infinity]));
}
