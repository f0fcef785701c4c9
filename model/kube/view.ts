import type { Database, LonghornReplica, LonghornSetting, LonghornVolume } from './addons.js';
import type { Attachment, Budget, Ingress, KubeNode, Pod, Service, Volume, Workload } from './objects.js';

/** The cluster at one moment: all that the rules in this directory look at. */
export interface ClusterView {
  /** By this machine's clock, in milliseconds. Good enough for "a few minutes ago", and used for nothing finer. */
  readonly readAt: number;
  readonly nodes: readonly KubeNode[];
  readonly pods: readonly Pod[];
  readonly workloads: readonly Workload[];
  readonly budgets: readonly Budget[];
  readonly volumes: readonly Volume[];
  readonly attachments: readonly Attachment[];
  readonly services: readonly Service[];
  readonly ingresses: readonly Ingress[];
  readonly databases: readonly Database[];
  readonly longhornVolumes: readonly LonghornVolume[];
  readonly longhornReplicas: readonly LonghornReplica[];
  readonly longhornSettings: readonly LonghornSetting[];
}

export function nodeNamed(view: Pick<ClusterView, 'nodes'>, name: string): KubeNode | undefined {
  return view.nodes.find((node) => node.metadata.name === name);
}

/** Works something out once for each view. A preflight asks about every node, and must not index the cluster for each. */
export function perView<Value>(derive: (view: ClusterView) => Value): (view: ClusterView) => Value {
  const known = new WeakMap<ClusterView, Value>();
  return (view) => {
    const value = known.get(view) ?? derive(view);
    known.set(view, value);
    return value;
  };
}
