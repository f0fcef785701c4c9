import { ADDONS } from '../addons/list.js';
import { type Baseline, isNewerThan, recordReadiness, setEntry } from '../kube/baseline.js';
import { type KubeObject, nameOf } from '../kube/objects.js';
import { orphanedAttachments } from '../kube/orphans.js';
import type { ClusterView } from '../kube/view.js';
import { steadyIn, workloadName, workloadsWithPods } from '../kube/workloads.js';
import { daemonGaps, daemonNode, hasUnobservedSpec, nodeFaults } from './faults.js';
import { recordOtherPods } from './other-pods.js';

export function healthBaseline(view: ClusterView): Baseline {
  const orphans = orphanedAttachments(view).map(nameOf);
  const empty = { newest: '', nodes: {}, ready: {}, daemons: {}, unsettled: [], longhorn: {}, orphans };
  return withRecordsOf(empty, view, () => true);
}

/**
 * The same baseline, plus what `healthBaseline(view)` says of every node, workload and add-on object that is newer than
 * it. Those are watched from then on, so `newest` moves up. What it says of older objects stays, however they are now.
 */
export function extendBaseline(baseline: Baseline, view: ClusterView): Baseline {
  return withRecordsOf(baseline, view, (object) => isNewerThan(baseline, object));
}

function withRecordsOf(earlier: Baseline, view: ClusterView, isNew: (object: KubeObject) => boolean): Baseline {
  const baseline = structuredClone(earlier);
  const watched = ADDONS.flatMap((addon) => addon.watch?.(view) ?? []);
  const objects = [view.nodes, view.pods, view.workloads, watched.map(({ object }) => object)].flat();
  const times = objects.map(({ metadata }) => metadata.creationTimestamp ?? '');
  baseline.newest = times.reduce((newest, time) => (time > newest ? time : newest), earlier.newest);

  const newNodes = view.nodes.filter(isNew);
  for (const node of newNodes) setEntry(baseline.nodes, nameOf(node), unlessEmpty(nodeFaults(node)));

  const newNodeNames = new Set(newNodes.map(nameOf));
  const isOnNewNode = (node: string): boolean => newNodeNames.has(node);
  const isSteady = steadyIn(view);
  for (const { workload, pods } of workloadsWithPods(view)) {
    const name = workloadName(workload);
    const isDaemonSet = workload.kind === 'DaemonSet';
    if (isNew(workload)) {
      const ready = isDaemonSet ? undefined : pods.filter(isSteady).length;
      recordReadiness(baseline, name, ready, !hasUnobservedSpec(workload));
    }
    if (!isDaemonSet) continue;
    const gaps = daemonGaps(workload, pods, isSteady).map((pod) => (pod ? daemonNode(pod) : ''));
    // An older DaemonSet's pod on a new node was not watched until now, so its state belongs to that node's record.
    const kept = (earlier.daemons[name] ?? []).filter((node) => !isOnNewNode(node));
    setEntry(baseline.daemons, name, unlessEmpty(isNew(workload) ? gaps : [...kept, ...gaps.filter(isOnNewNode)]));
  }

  for (const { object, record } of watched) if (isNew(object)) record(baseline);
  recordOtherPods(baseline, view);
  return baseline;
}

function unlessEmpty(names: string[]): string[] | undefined {
  return names.length > 0 ? names : undefined;
}

/** The baseline for a cluster that will lose these pods permanently. Each of their owners needs that many fewer. */
export function withoutPods(baseline: Baseline, view: ClusterView, names: readonly string[]): Baseline {
  if (names.length === 0) return baseline;
  const whole = healthBaseline(view);
  const less = healthBaseline({ ...view, pods: view.pods.filter((pod) => !names.includes(nameOf(pod))) });
  const lowered = structuredClone(baseline);
  for (const name of new Set([...Object.keys(whole.ready), ...Object.keys(less.ready)])) {
    const lost = (whole.ready[name] ?? 1) - (less.ready[name] ?? 1);
    if (lost > 0) recordReadiness(lowered, name, Math.max((baseline.ready[name] ?? 1) - lost, 0), false);
  }
  for (const [key, record] of Object.entries(lowered.owners ?? {})) {
    record.ready = Math.max(record.ready - ((whole.owners?.[key]?.ready ?? 0) - (less.owners?.[key]?.ready ?? 0)), 0);
  }
  return lowered;
}
