import { groupBy } from '../util/group.js';
import { affinityObjections, antiAffinityObjection, type Objection, spreadObjection } from './neighbours.js';
import {
  claimOf,
  claimsOf,
  CORDON_TAINT,
  isFinished,
  isReady,
  type KubeNode,
  type Pod,
  tolerates,
  type Volume,
} from '../kube/objects.js';
import { type Neighbours, PodIndex } from './pod-index.js';
import { addTo, type Amounts, amountsOf, requestsOf } from '../kube/requests.js';
import { hasLabels, type NodeSelector, selectsNode } from '../kube/selector.js';
import { type ClusterView, perView } from '../kube/view.js';

interface Room {
  readonly node: KubeNode;
  readonly free: Amounts;
  readonly hostPorts: Set<string>;
}

const occupancyOf = perView((view) => {
  const rooms = new Map<string | undefined, Room>();
  for (const node of view.nodes) {
    rooms.set(node.metadata.name, { node, free: amountsOf(node.status.allocatable), hostPorts: new Set() });
  }
  const index = new PodIndex();
  for (const pod of view.pods) {
    const room = rooms.get(pod.spec.nodeName);
    if (room && !isFinished(pod)) occupy(room, index, pod);
  }
  return { rooms: [...rooms.values()], index, volumesByClaim: groupBy(view.volumes, claimOf) };
});

/** The cluster without one node, in which to try out where that node's pods would go. It knows nothing of preemption. */
export class PlacementSimulator {
  readonly #view: ClusterView;
  readonly #nodeName: string;
  readonly #rooms: Room[];
  readonly #moved = new PodIndex();
  readonly #neighbours: Neighbours;

  constructor(view: ClusterView, nodeName: string) {
    const { rooms, index } = occupancyOf(view);
    const stays = ({ node }: { node: KubeNode }): boolean => node.metadata.name !== nodeName;
    this.#view = view;
    this.#nodeName = nodeName;
    this.#rooms = rooms
      .filter(stays)
      .map(({ node, free, hostPorts }) => ({ node, free: new Map(free), hostPorts: new Set(hostPorts) }));
    this.#neighbours = {
      mayMatch: (selector) => [...index.mayMatch(selector).filter(stays), ...this.#moved.mayMatch(selector)],
      mayShun: (pod) => [...index.mayShun(pod).filter(stays), ...this.#moved.mayShun(pod)],
    };
  }

  /** Why no other node takes this pod, or undefined if one does. */
  obstacle(pod: Pod): string | undefined {
    const found = this.#search(pod);
    return typeof found === 'string' ? found : undefined;
  }

  /** The same, but the pod then takes up its room. */
  place(pod: Pod): string | undefined {
    const found = this.#search(pod);
    if (typeof found === 'string') return found;
    occupy(found, this.#moved, pod);
    return undefined;
  }

  #search(pod: Pod): Room | string {
    if (this.#rooms.length === 0) return 'there is no other node';
    const volumes = claimsOf(pod).flatMap((claim) => occupancyOf(this.#view).volumesByClaim.get(claim) ?? []);
    const local = volumes.find((volume) => !this.#rooms.some(({ node }) => reaches(node, volume)));
    if (local) return `volume ${claimOf(local) ?? local.metadata.name} is tied to this node`;

    const requests = [...requestsOf(pod)];
    const objections = this.#objections(pod, volumes);
    const reasons: string[] = [];
    // Like the scheduler, prefer the emptiest node.
    for (const room of this.#rooms.sort((a, b) => (b.free.get('memory') ?? 0) - (a.free.get('memory') ?? 0))) {
      const reason = objections.map((object) => object(room.node)).find(Boolean) ?? shortage(room, pod, requests);
      if (reason === undefined) return room;
      reasons.push(reason);
    }
    const tally = [...groupBy(reasons.sort(), (reason) => reason)];
    return tally.map(([reason, { length }]) => `${reason} on ${length} of ${reasons.length} other nodes`).join(', ');
  }

  #objections(pod: Pod, volumes: readonly Volume[]): Objection[] {
    const domainNodes = (honoursTaints: boolean): KubeNode[] =>
      this.#view.nodes.filter(
        (node) => suits(node, pod) && (!honoursTaints || (node.metadata.name !== this.#nodeName && !repels(node, pod))),
      );
    return [
      (node) => (isReady(node) ? repels(node, pod) : 'not Ready'),
      (node) => (suits(node, pod) ? undefined : 'node selector or affinity'),
      (node) => (volumes.every((volume) => reaches(node, volume)) ? undefined : 'volume out of reach'),
      ...affinityObjections(pod, this.#neighbours),
      antiAffinityObjection(pod, this.#neighbours),
      ...pod.spec.topologySpreadConstraints
        .filter((spread) => spread.whenUnsatisfiable === 'DoNotSchedule')
        .map((spread) =>
          spreadObjection(pod, spread, domainNodes(spread.nodeTaintsPolicy === 'Honor'), this.#neighbours),
        ),
    ];
  }
}

function occupy(room: Room, index: PodIndex, pod: Pod): void {
  addTo(room.free, requestsOf(pod), -1);
  for (const port of hostPortsOf(pod)) room.hostPorts.add(port);
  index.add({ pod, node: room.node });
}

function repels(node: KubeNode, pod: Pod): string | undefined {
  if (node.spec.unschedulable && !tolerates(pod, CORDON_TAINT)) return 'a cordon';
  const taint = node.spec.taints.find((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(pod, taint));
  return taint && `taint ${taint.key}`;
}

function suits(node: KubeNode, { spec }: Pod): boolean {
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return hasLabels(spec.nodeSelector, node.metadata.labels) && allows(required, node);
}

function reaches(node: KubeNode, volume: Volume): boolean {
  return allows(volume.spec.nodeAffinity?.required, node);
}

function allows(selector: NodeSelector | null | undefined, node: KubeNode): boolean {
  return !selector || selectsNode(selector, node.metadata);
}

function shortage(room: Room, pod: Pod, requests: readonly [string, number][]): string | undefined {
  const port = hostPortsOf(pod).find((port) => room.hostPorts.has(port));
  if (port) return `host port ${port} taken`;
  const [resource] = requests.find(([name, amount]) => amount > 0 && amount > (room.free.get(name) ?? 0)) ?? [];
  return resource && (resource === 'pods' ? 'too many pods' : `too little ${resource}`);
}

function hostPortsOf(pod: Pod): string[] {
  const ports = pod.spec.containers.flatMap((container) => container.ports);
  return ports.flatMap(({ hostPort, protocol }) => (hostPort ? [`${hostPort}/${protocol}`] : []));
}
