import { groupBy } from '../util/group.js';
import type { CustomResource } from './custom-resource.js';
import type { Details } from './details.js';
import type { Attachment, Budget, KubeNode, KubeObject, Pod, Service, Volume, Workload } from './objects.js';

/** The cluster at one moment: all that the rules look at. */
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
  /** The add-ons' objects, by the name of their resource. `objectsOf` reads them with their type. */
  readonly custom: Readonly<Record<string, readonly KubeObject[]>>;
  /** Read when a run begins and before each drain, so it can be older than the rest. */
  readonly details?: Details;
}

/** There are none where the resource is not installed. */
export function objectsOf<Item extends KubeObject>(view: ClusterView, resource: CustomResource<Item>): readonly Item[] {
  // Whatever is filed under a resource's name went through that resource's schema.
  return (view.custom[resource.name] ?? []) as readonly Item[];
}

export function nodeNamed(view: Pick<ClusterView, 'nodes'>, name: string): KubeNode | undefined {
  return view.nodes.find((node) => node.metadata.name === name);
}

const podsByNode = perView(({ pods }) => groupBy(pods, ({ spec }) => spec.nodeName));

/** Finished and terminating pods are included. */
export function podsOn(view: ClusterView, nodeName: string): readonly Pod[] {
  return podsByNode(view).get(nodeName) ?? [];
}

/** Caches a result per view. A preflight asks about every node, and must not index the cluster again for each. */
export function perView<Value>(derive: (view: ClusterView) => Value): (view: ClusterView) => Value {
  const known = new WeakMap<ClusterView, Value>();
  return (view) => {
    const value = known.get(view) ?? derive(view);
    known.set(view, value);
    return value;
  };
}
