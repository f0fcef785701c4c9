// The labels and taints of a Node that somebody chose, as opposed to those that describe its machine or its state.
import { type KubeNode, nameOf, type Taint } from './objects.js';
import { EXCLUSION_LABEL, isExcludedByUs } from './precautions.js';

export interface HandMade {
  readonly labels: Record<string, string>;
  readonly taints: Taint[];
}

const AUTOMATIC_LABEL = new RegExp(
  [
    '^(beta\\.)?kubernetes\\.io/(hostname|arch|os|instance-type)$',
    '^node\\.kubernetes\\.io/instance-type$',
    '^node-role\\.kubernetes\\.io/(control-plane|master|etcd)$',
    '^(topology|failure-domain\\.beta|feature\\.node)\\.kubernetes\\.io/',
    '^([\\w.]+\\.hetzner\\.cloud|[\\w.]+\\.cattle\\.io|k3s\\.io|k3s-rescale)/',
  ].join('|'),
);
/** These are set by people, although they are under k3s's own prefix. */
const CHOSEN_LABEL = /^svccontroller\.k3s\.cattle\.io\//;
const AUTOMATIC_TAINT =
  /^(node(\.cloudprovider)?\.kubernetes\.io|k3s-rescale|node\.cilium\.io|weave\.works)\/|ByClusterAutoscaler$|OfClusterAutoscaler$/;

export function handMadeOn(node: KubeNode | undefined): HandMade {
  if (!node) return { labels: {}, taints: [] };
  const isChosen = ([key]: [string, string]): boolean =>
    key === EXCLUSION_LABEL ? !isExcludedByUs(node) : CHOSEN_LABEL.test(key) || !AUTOMATIC_LABEL.test(key);
  return {
    labels: Object.fromEntries(Object.entries(node.metadata.labels).filter(isChosen)),
    taints: node.spec.taints.filter(({ key }) => !AUTOMATIC_TAINT.test(key)),
  };
}

/** What `heir` has yet to get. A key that it has with another value is its own, and so is a label that names `oldName`. */
export function lackedBy(heir: KubeNode, { labels, taints }: HandMade, oldName: string): HandMade {
  const isPersonal = (value: string): boolean => value === oldName && nameOf(heir) !== oldName;
  const hasTaint = ({ key, effect }: Taint): boolean =>
    heir.spec.taints.some((own) => own.key === key && own.effect === effect);
  const lacked = Object.entries(labels).filter(([key, value]) => !(key in heir.metadata.labels) && !isPersonal(value));
  return { labels: Object.fromEntries(lacked), taints: taints.filter((taint) => !hasTaint(taint)) };
}

/** As kubectl takes them. */
export function describeHandMade({ labels, taints }: HandMade): string[] {
  return [
    ...Object.entries(labels).map(([key, value]) => `label ${key}=${value}`),
    ...taints.map(({ key, value, effect }) => `taint ${key}${value && `=${value}`}:${effect}`),
  ];
}
