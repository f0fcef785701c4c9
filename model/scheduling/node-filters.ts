// The scheduler's filters that look at the node alone, and that no other pod's coming or going changes.
import { CORDON_TAINT, type Pod, type Taint, tolerates, type Volume } from '../kube/objects.js';
import { hasLabels, type NodeSelector, selectsNode } from '../kube/selector.js';
import type { Room } from './room.js';

/** Why a node will not take the pod, or undefined if it will. */
export type Filter = (room: Room) => string | undefined;

/** Each with the label that it replaced. */
const ZONE_LABELS = ['zone', 'region'].map(
  (name) => [`topology.kubernetes.io/${name}`, `failure-domain.beta.kubernetes.io/${name}`] as const,
);

/** Ordered from the most permanent cause to the most temporary. */
export function nodeFilters(pod: Pod, volumes: readonly Volume[]): Filter[] {
  return [
    (room) => (suits(room, pod) ? undefined : 'node selector or affinity'),
    (room) => (volumes.every((volume) => reaches(room, volume)) ? undefined : 'volume out of reach'),
    (room) => {
      const taint = untoleratedTaint(room, pod);
      return taint && `taint ${taint.key.replace(/^.*\//, '')}`;
    },
    (room) => (isClosedTo(room, pod) ? 'a cordon' : undefined),
    (room) => (room.ready ? undefined : 'not Ready'),
  ];
}

export function passes(filters: readonly Filter[], room: Room): boolean {
  for (const filter of filters) if (filter(room) !== undefined) return false;
  return true;
}

export function suits(room: Room, { spec }: Pod): boolean {
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return hasLabels(spec.nodeSelector, room.labels) && allows(required, room);
}

export function repels(room: Room, pod: Pod): boolean {
  return isClosedTo(room, pod) || untoleratedTaint(room, pod) !== undefined;
}

export function reaches(room: Room, volume: Volume): boolean {
  return allows(volume.spec.nodeAffinity?.required, room) && isInZoneOf(room, volume);
}

function isClosedTo(room: Room, pod: Pod): boolean {
  return room.cordoned && !tolerates(pod, CORDON_TAINT);
}

/** The cordon's own taint comes and goes with `Room.cordoned`. */
function untoleratedTaint({ node }: Room, pod: Pod): Taint | undefined {
  return node.spec.taints.find(
    (taint) =>
      taint.effect !== 'PreferNoSchedule' &&
      !(taint.key === CORDON_TAINT.key && node.spec.unschedulable) &&
      !tolerates(pod, taint),
  );
}

function allows(selector: NodeSelector | null | undefined, room: Room): boolean {
  return !selector || selectsNode(selector, room);
}

/** A volume's label can name several zones, as `a__b`. A node with no such label at all is in every zone. */
function isInZoneOf({ labels }: Room, { metadata }: Volume): boolean {
  const admits = (key: string, value = ''): boolean => metadata.labels[key]?.split('__').includes(value) ?? true;
  return (
    ZONE_LABELS.every(([key, old]) => admits(key, labels[key]) && admits(old, labels[old] ?? labels[key])) ||
    ZONE_LABELS.flat().every((key) => labels[key] === undefined)
  );
}
