// What a run adds to a cluster to protect its applications. Each is recognisable from the object alone, so any run can
// remove it.
import { listed } from '../util/text.js';
import { type KubeNode, type KubeObject, nameOf, type Taint, type Workload } from './objects.js';

/** On the nodes that await their turn. It only makes the scheduler prefer the others. */
const STEERING_TAINT: Taint = { key: 'k3s-rescale/prefer-elsewhere', value: 'v1', effect: 'PreferNoSchedule' };

/** On a Deployment that we have scaled from one replica to two. */
export const SURGED_LABEL = 'k3s-rescale/surged';

export const EXCLUSION_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
/** Written in the same patch as the exclusion label. Without this annotation, the label is somebody else's. */
export const EXCLUSION_IS_OURS = 'k3s-rescale/excluded-from-load-balancers';

/** The value of our label and our annotation, which versions their meaning. */
export const PRECAUTION_VERSION = 'v1';

export function isSteeredFrom(node: KubeNode): boolean {
  return node.spec.taints.some(({ key }) => key === STEERING_TAINT.key);
}

export function taintsWhen(steered: boolean, { spec }: KubeNode): Taint[] {
  const others = spec.taints.filter(({ key }) => key !== STEERING_TAINT.key);
  return steered ? [...others, STEERING_TAINT] : others;
}

export function isSurged({ kind, metadata }: Workload): boolean {
  return kind === 'Deployment' && SURGED_LABEL in metadata.labels;
}

export function isExcluded({ metadata }: KubeNode): boolean {
  return EXCLUSION_LABEL in metadata.labels;
}

export function isExcludedByUs({ metadata }: KubeNode): boolean {
  return EXCLUSION_IS_OURS in metadata.annotations;
}

/** The objects that have a precaution of ours. */
export interface Precautions {
  readonly steered: readonly KubeNode[];
  readonly excluded: readonly KubeNode[];
  readonly surged: readonly Workload[];
}

export function precautionsAmong(nodes: readonly KubeNode[], surged: readonly Workload[]): Precautions {
  return { steered: nodes.filter(isSteeredFrom), excluded: nodes.filter(isExcludedByUs), surged };
}

/** Undefined if there are none. */
export function describePrecautions({ steered, excluded, surged }: Precautions): string | undefined {
  const on = (what: string, objects: readonly KubeObject[]): string[] =>
    objects.length > 0 ? [`${what} ${listed(objects.map(nameOf))}`] : [];
  const parts = [
    ...on('the second replica of', surged),
    ...on('the load balancer exclusion of', excluded),
    ...on(`the taint ${STEERING_TAINT.key} on`, steered),
  ];
  return parts.length > 0 ? parts.join('; ') : undefined;
}
