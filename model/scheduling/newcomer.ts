import { belongsToNode } from '../kube/eviction.js';
import { handMadeOn } from '../kube/hand-made.js';
import { isFinished, type KubeNode, nameOf, type Pod } from '../kube/objects.js';
import { addTo, type Amounts, amountsOf, requestsOf } from '../kube/requests.js';
import { type ClusterView, perView, podsOn } from '../kube/view.js';
import { suitableRooms } from './filters.js';
import { Occupancy } from './occupancy.js';

interface Hardware {
  readonly name: string;
  readonly architecture: string;
  readonly cores: number;
  readonly memory: number;
}

/** A Node that has yet to join, as `model` would be on other hardware. What its DaemonSets will request is taken off. */
export function newcomerLike(view: ClusterView, model: KubeNode, name: string, from: Hardware, to: Hardware): KubeNode {
  const capacity = amountsOf(model.status.capacity);
  const daemons = podsOn(view, nameOf(model)).filter((pod) => belongsToNode(pod) && !isFinished(pod));
  const free = daemons.reduce<Amounts>(
    (rest, pod) => addTo(rest, requestsOf(pod), -1),
    amountsOf(model.status.allocatable),
  );
  const cpu = to.cores * 1000;
  const memory = Math.floor(((capacity.get('memory') ?? 0) * to.memory) / from.memory);
  const left = (resource: string, total: number): number =>
    Math.max(total - (capacity.get(resource) ?? 0) + (free.get(resource) ?? 0), 0);
  return {
    metadata: { ...renamed(model, name, from, to).metadata, uid: name, annotations: {} },
    spec: { ...model.spec, unschedulable: false, taints: handMadeOn(model).taints },
    status: {
      ...model.status,
      capacity: { ...model.status.capacity, cpu: `${cpu}m`, memory: String(memory) },
      allocatable: { ...model.status.allocatable, cpu: `${left('cpu', cpu)}m`, memory: String(left('memory', memory)) },
      conditions: model.status.conditions.flatMap((each) => (each.type === 'Ready' ? { ...each, status: 'True' } : [])),
      addresses: [],
      volumesInUse: [],
    },
  };
}

/** The same Node with another name, and with the labels that this name and the new hardware would give it. */
export function renamed(node: KubeNode, name: string, from: Hardware, to: Hardware): KubeNode {
  const relabel = ([key, value]: [string, string]): [string, string] => {
    if (key.endsWith('kubernetes.io/arch')) return [key, to.architecture === 'arm' ? 'arm64' : 'amd64'];
    if (key.endsWith('kubernetes.io/instance-type')) return [key, value === from.name ? to.name : value];
    // Storage drivers tie a volume to a node with labels of their own, which hold its name.
    return [key, key === 'kubernetes.io/hostname' || value === nameOf(node) ? name : value];
  };
  const labels = Object.fromEntries(Object.entries(node.metadata.labels).map(relabel));
  return { ...node, metadata: { ...node.metadata, name, labels } };
}

/** Whether the pod's selectors, tolerations and volumes allow this node, with or without room there. */
export function suitsNode(view: ClusterView, pod: Pod, node: KubeNode): boolean {
  return suitableRooms(pod, occupancyOf(view)).some(({ name }) => name === nameOf(node));
}

const occupancyOf = perView((view) => new Occupancy(view));
