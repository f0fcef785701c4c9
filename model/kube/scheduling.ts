import {
  affinityObjections,
  antiAffinityObjection,
  type Objection,
  type Placed,
  spreadObjection,
} from './neighbours.js';
import {
  claimsOf,
  CORDON_TAINT,
  isFinished,
  isReady,
  type KubeNode,
  type Pod,
  tolerates,
  type Volume,
} from './objects.js';
import { addTo, type Amounts, amountsOf, requestsOf } from './requests.js';
import { hasLabels, type NodeSelector, selectsNode } from './selector.js';
import { type ClusterView, groupBy } from './view.js';

interface Room {
  readonly node: KubeNode;
  readonly free: Amounts;
  readonly hostPorts: Set<string>;
}

/** The cluster without one node, in which to try out where that node's pods would go. It knows nothing of preemption. */
export class Elsewhere {
  readonly #view: ClusterView;
  readonly #rooms = new Map<string, Room>();
  readonly #placed: Placed[] = [];
  readonly #volumesByClaim: Map<string, Volume[]>;

  constructor(view: ClusterView, nodeName: string) {
    this.#view = view;
    this.#volumesByClaim = groupBy(view.volumes, claimOf);
    for (const node of view.nodes.filter(({ metadata }) => metadata.name !== nodeName)) {
      this.#rooms.set(node.metadata.name, { node, free: amountsOf(node.status.allocatable), hostPorts: new Set() });
    }
    for (const pod of view.pods) {
      const room = this.#rooms.get(pod.spec.nodeName ?? '');
      if (room && !isFinished(pod)) this.#occupy(room, pod);
    }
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
    this.#occupy(found, pod);
    return undefined;
  }

  #search(pod: Pod): Room | string {
    const rooms = [...this.#rooms.values()];
    if (rooms.length === 0) return 'there is no other node';
    const volumes = claimsOf(pod).flatMap((claim) => this.#volumesByClaim.get(claim) ?? []);
    const local = volumes.find((volume) => !rooms.some(({ node }) => reaches(node, volume)));
    if (local) return `volume ${claimOf(local) ?? local.metadata.name} is tied to this node`;

    const requests = [...requestsOf(pod)];
    const objections = this.#objections(pod, volumes);
    const verdicts = rooms.map((room) => ({
      room,
      reason: objections.map((object) => object(room.node)).find(Boolean) ?? shortage(room, pod, requests),
    }));
    const fitting = verdicts.filter(({ reason }) => reason === undefined).map(({ room }) => room);
    // Like the scheduler, prefer the emptiest node.
    const [best] = fitting.sort((a, b) => (b.free.get('memory') ?? 0) - (a.free.get('memory') ?? 0));
    const reasons = [...groupBy(verdicts, ({ reason }) => reason)];
    return (
      best ?? reasons.map(([reason, { length }]) => `${reason} on ${length} of ${rooms.length} other nodes`).join(', ')
    );
  }

  #objections(pod: Pod, volumes: readonly Volume[]): Objection[] {
    const domainNodes = (honoursTaints: boolean): KubeNode[] =>
      this.#view.nodes.filter(
        (node) => suits(node, pod) && (!honoursTaints || (this.#rooms.has(node.metadata.name) && !repels(node, pod))),
      );
    return [
      (node) => (isReady(node) ? repels(node, pod) : 'not Ready'),
      (node) => (suits(node, pod) ? undefined : 'node selector or affinity'),
      (node) => (volumes.every((volume) => reaches(node, volume)) ? undefined : 'volume out of reach'),
      ...affinityObjections(pod, this.#placed),
      antiAffinityObjection(pod, this.#placed),
      ...pod.spec.topologySpreadConstraints
        .filter((spread) => spread.whenUnsatisfiable === 'DoNotSchedule')
        .map((spread) => spreadObjection(pod, spread, domainNodes(spread.nodeTaintsPolicy === 'Honor'), this.#placed)),
    ];
  }

  #occupy(room: Room, pod: Pod): void {
    addTo(room.free, requestsOf(pod), -1);
    for (const port of hostPortsOf(pod)) room.hostPorts.add(port);
    this.#placed.push({ pod, node: room.node });
  }
}

/** `namespace/name` of the claim that a PersistentVolume is bound to. */
export function claimOf({ spec: { claimRef } }: Volume): string | undefined {
  return claimRef && `${claimRef.namespace}/${claimRef.name}`;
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
