import { counted, listed } from '../util/text.js';
import { type Baseline, daemonGaps, daemonNode, isNewerThan, lags, nodeFaults } from './baseline.js';
import { databaseStates, HEALTHY_PHASE, isSwitchingOver } from './databases.js';
import { longhornFault, longhornName } from './longhorn.js';
import { isFinished, isTerminating, type KubeNode, nameOf, type Pod } from './objects.js';
import type { ClusterView } from './view.js';
import { servingIn, withCause, workloadName, workloadsWithPods } from './workloads.js';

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
    ...databaseProblems(view, baseline),
    ...longhornProblems(view, baseline),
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
    if (lags(workload) && !unsettled.has(name)) return [`${name} has a change that its controller has not seen yet`];

    if (workload.kind === 'DaemonSet') {
      const before = baseline.daemons[name] ?? [];
      const excused = (node: string): boolean => !watchedNodes.has(node) || before.includes(node);
      const gaps = daemonGaps(workload, pods, (pod) => serves(pod) || excused(daemonNode(pod)));
      const unready = gaps.filter((pod) => pod !== undefined);
      const missing = gaps.length - unready.length;
      if (unready.length > 0) return [`${name} is not ready on ${listed(unready.map(daemonNode))}${causes(unready)}`];
      return missing > before.filter((node) => node === '').length ? [`${name} lacks ${counted(missing, 'pod')}`] : [];
    }

    // Whoever scales a workload down lowers the bar; scaling it up does not raise it.
    const needed = Math.min(baseline.ready[name] ?? 1, workload.spec.replicas);
    const ready = pods.filter(serves).length;
    return ready >= needed
      ? []
      : [`${name} has ${ready} of ${needed} pods ready${causes(pods.filter((pod) => !serves(pod)))}`];
  });
}

function databaseProblems(view: ClusterView, baseline: Baseline): string[] {
  return databaseStates(view).flatMap(({ database, name, instances, ready, primary }) => {
    const hibernates = database.metadata.annotations['cnpg.io/hibernation'] === 'on';
    if (isNewerThan(baseline, database) || isTerminating(database) || hibernates) return [];
    const title = `database ${name}`;
    const { phase, readyInstances, currentPrimary, targetPrimary } = database.status;
    const before = baseline.ready[title] ?? 1;
    const needed = Math.min(before, database.spec.instances);
    if (needed === 0) return [];
    if (isSwitchingOver(database)) return [`${title} is switching over from ${currentPrimary} to ${targetPrimary}`];

    // The operator's figure can be stale, and a ready pod is not yet a replica that the operator counts on.
    const count = Math.min(ready.length, readyInstances);
    if (count < needed)
      return [
        `${title} has ${count} of ${needed} instances ready${causes(instances.filter((pod) => !ready.includes(pod)))}`,
      ];
    if (!primary || !ready.includes(primary)) return [`${title} has no ready primary`];
    const mustSettle = before >= database.spec.instances && !baseline.unsettled.includes(title);
    return mustSettle && phase !== HEALTHY_PHASE ? [`${title} says "${phase}"`] : [];
  });
}

function longhornProblems(view: ClusterView, baseline: Baseline): string[] {
  return view.longhornVolumes.flatMap((volume) => {
    const fault = longhornFault(volume);
    const before = baseline.longhorn[volume.metadata.name];
    const excused = fault === before || before === 'faulted' || isNewerThan(baseline, volume) || isTerminating(volume);
    return fault === undefined || excused ? [] : [`Longhorn volume ${longhornName(volume)} is ${fault}`];
  });
}

function causes(pods: readonly Pod[]): string {
  const waiting = pods.filter((pod) => !isFinished(pod) && !isTerminating(pod));
  return waiting.length === 0 ? '' : `: ${listed(waiting.map(withCause), 3)}`;
}
