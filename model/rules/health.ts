import { counted, listed } from '../util/text.js';
import { ADDONS } from '../addons/list.js';
import { type Baseline, isNewerThan } from '../kube/baseline.js';
import { isTerminating, type KubeNode, nameOf } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { causesOf, servingIn, workloadName, workloadsWithPods } from '../kube/workloads.js';
import { daemonGaps, daemonNode, hasUnobservedSpec, nodeFaults } from './faults.js';

/**
 * How the cluster is worse than at the baseline, one line each. None means healthy.
 * Any node may come and go, as autoscaled ones do, except those in `requiredNodes`.
 */
export function healthProblems(view: ClusterView, baseline: Baseline, requiredNodes: readonly string[] = []): string[] {
  if (view.nodes.length === 0) return ['Kubernetes lists no nodes'];
  if (view.pods.length + view.workloads.length === 0) return ['Kubernetes lists no pods and no workloads'];
  const required = new Set(requiredNodes);
  const present = new Set(view.nodes.map(nameOf));
  const watched = view.nodes.filter(
    (node) => required.has(nameOf(node)) || !(isNewerThan(baseline, node) || isLeaving(node)),
  );
  return [
    ...requiredNodes.filter((name) => !present.has(name)).map((name) => `node ${name} is gone`),
    ...watched.flatMap((node) => nodeProblems(node, baseline)),
    ...workloadProblems(view, baseline, new Set(watched.map(nameOf))),
    ...addonProblems(view, baseline),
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
function workloadProblems(view: ClusterView, baseline: Baseline, watchedNodes: ReadonlySet<string>): string[] {
  const serves = servingIn(view);
  const unsettled = new Set(baseline.unsettled);
  return workloadsWithPods(view).flatMap(({ workload, pods }) => {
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

    // Whoever scales a workload down lowers the bar; scaling it up does not raise it.
    const needed = Math.min(baseline.ready[name] ?? 1, workload.spec.replicas);
    const ready = pods.filter(serves).length;
    return ready >= needed
      ? []
      : [`${name} has ${ready} of ${needed} pods ready${causesOf(pods.filter((pod) => !serves(pod)))}`];
  });
}

function addonProblems(view: ClusterView, baseline: Baseline): string[] {
  return ADDONS.flatMap((addon) => addon.watch?.(view) ?? [])
    .filter(({ object }) => !isNewerThan(baseline, object) && !isTerminating(object))
    .flatMap(({ problems }) => problems(baseline));
}
