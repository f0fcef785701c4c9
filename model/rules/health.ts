import { counted, listed } from '../util/text.js';
import { ADDONS } from '../addons/list.js';
import { type Baseline, isNewerThan } from '../kube/baseline.js';
import type { Awaited, Finding } from '../kube/causes.js';
import {
  controllerOf,
  isTerminating,
  type KubeNode,
  type KubeObject,
  nameOf,
  type Pod,
  type Workload,
} from '../kube/objects.js';
import type { OwnerReadings } from '../kube/owners.js';
import type { ClusterView } from '../kube/view.js';
import { causesOf, servingIn, workloadName, workloadsWithPods } from '../kube/workloads.js';
import { daemonGaps, daemonNode, hasUnobservedSpec, nodeFaults } from './faults.js';
import { barePodFindings, ownerFindings } from './other-pods-health.js';
import { isLiving } from './other-pods.js';

/**
 * How the cluster is worse than at the baseline, one line each. None means healthy. Any node may come and go, as
 * autoscaled ones do, except those in `requiredNodes`. Without a reading in `owners`, a custom owner is assumed to want
 * as many pods as it had.
 */
export function healthProblems(
  view: ClusterView,
  baseline: Baseline,
  requiredNodes: readonly string[] = [],
  owners: OwnerReadings = new Map(),
): string[] {
  return findings(view, baseline, requiredNodes, owners).map(({ problem }) => problem);
}

/** The objects behind those problems. */
export function unhealthyObjects(view: ClusterView, baseline: Baseline, owners: OwnerReadings): Awaited {
  const found = findings(view, baseline, [], owners);
  return {
    nodes: found.flatMap(({ nodes = [] }) => nodes),
    workloads: found.flatMap(({ workloads = [] }) => workloads),
    owners: found.flatMap(({ owners = [] }) => owners),
    pods: found.flatMap(({ pods = [] }) => pods),
  };
}

function findings(
  view: ClusterView,
  baseline: Baseline,
  requiredNodes: readonly string[],
  owners: OwnerReadings,
): Finding[] {
  if (view.nodes.length === 0) return [{ problem: 'Kubernetes lists no nodes' }];
  if (view.pods.length + view.workloads.length === 0) return [{ problem: 'Kubernetes lists no pods and no workloads' }];
  const required = new Set(requiredNodes);
  const present = new Set(view.nodes.map(nameOf));
  const watched = view.nodes.filter(
    (node) => required.has(nameOf(node)) || !(isNewerThan(baseline, node) || isLeaving(node)),
  );
  const watchedNames = new Set(watched.map(nameOf));
  return [
    ...requiredNodes.filter((name) => !present.has(name)).map((name) => ({ problem: `node ${name} is gone` })),
    ...watched.flatMap((node) => nodeProblems(node, baseline).map((problem) => ({ problem, nodes: [node] }))),
    ...workloadFindings(view, baseline, watchedNames),
    ...ownerFindings(view, baseline, watchedNames, owners),
    ...barePodFindings(view, baseline),
    ...addonFindings(view, baseline),
  ];
}

function isLeaving(node: KubeNode): boolean {
  return isTerminating(node) || node.spec.taints.some(({ key }) => key === 'ToBeDeletedByClusterAutoscaler');
}

function nodeProblems(node: KubeNode, baseline: Baseline): string[] {
  const name = nameOf(node);
  const before = Object.hasOwn(baseline.nodes, name) ? baseline.nodes[name] : [];
  return nodeFaults(node)
    .filter((fault) => !before?.includes(fault))
    .map((fault) => `node ${name} ${fault}`);
}

/** Counts real pods: a controller's own figures lag behind an eviction, and freeze while the API is down. */
function workloadFindings(view: ClusterView, baseline: Baseline, watchedNodes: ReadonlySet<string>): Finding[] {
  const serves = servingIn(view);
  const unsettled = new Set(baseline.unsettled);
  const problemsOf = (workload: Workload, pods: readonly Pod[]): string[] => {
    if (isNewerThan(baseline, workload) || isTerminating(workload)) return [];
    const name = workloadName(workload);
    if (hasUnobservedSpec(workload) && !unsettled.has(name))
      return [`${name} has a change that its controller has not seen yet`];

    if (workload.kind === 'DaemonSet') {
      const before = baseline.daemons[name] ?? [];
      const excused = (node: string): boolean => !watchedNodes.has(node) || before.includes(node);
      const gaps = daemonGaps(workload, pods, (pod) => serves(pod) || excused(daemonNode(pod)));
      const unready = gaps.filter((pod) => pod !== undefined);
      const missing = gaps.length - unready.length;
      if (unready.length > 0) return [`${name} is not ready on ${listed(unready.map(daemonNode))}${causesOf(unready)}`];
      return missing > before.filter((node) => node === '').length ? [`${name} lacks ${counted(missing, 'pod')}`] : [];
    }

    const needed = readyPodsNeeded(workload, baseline);
    const ready = pods.filter(serves).length;
    return ready >= needed
      ? []
      : [`${name} has ${ready} of ${needed} pods ready${causesOf(pods.filter((pod) => !serves(pod)))}`];
  };
  return workloadsWithPods(view).flatMap(({ workload, pods }) =>
    problemsOf(workload, pods).map((problem) => ({ problem, workloads: [workload] })),
  );
}

/** Scaling a workload down lowers the number of pods that must be ready. Scaling it up does not raise it. */
export function readyPodsNeeded(workload: Workload, { ready }: Baseline): number {
  return Math.min(ready[workloadName(workload)] ?? 1, workload.spec.replicas);
}

function addonFindings(view: ClusterView, baseline: Baseline): Finding[] {
  const podsOf = ({ metadata: { namespace, name } }: KubeObject): Pod[] =>
    view.pods.filter(
      (pod) => pod.metadata.namespace === namespace && controllerOf(pod)?.name === name && isLiving(pod),
    );
  return ADDONS.flatMap((addon) => addon.watch?.(view) ?? [])
    .filter(({ object }) => !isNewerThan(baseline, object) && !isTerminating(object))
    .flatMap(({ object, problems }) => problems(baseline).map((problem) => ({ problem, pods: podsOf(object) })));
}
