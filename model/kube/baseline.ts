import { z } from 'zod';
import { databaseStates, HEALTHY_PHASE, isSwitchingOver } from './databases.js';
import { hasLostVote } from './etcd.js';
import { longhornFault } from './longhorn.js';
import {
  isFinished,
  isReady,
  type KubeNode,
  type KubeObject,
  nameOf,
  type Pod,
  pressuresOf,
  type Workload,
} from './objects.js';
import { orphanedAttachments } from './orphans.js';
import type { ClusterView } from './view.js';
import { isCrashLooping, servingIn, workloadName, workloadsWithPods } from './workloads.js';

const names = z.array(z.string());

/** How the cluster was at the start. It has to fit in an annotation, so it holds only what is out of the ordinary. */
export const baselineSchema = z.object({
  /** When the youngest object was made, by the cluster's own clock. Whatever is younger is none of our doing. */
  newest: z.string(),
  /** Faults by node. */
  nodes: z.record(z.string(), names),
  /** Steadily ready pods by workload or database, where that is not 1. */
  ready: z.record(z.string(), z.number()),
  /** By DaemonSet: the nodes where its pod was not steadily ready, and an empty name for each pod that was missing. */
  daemons: z.record(z.string(), names),
  /** Workloads whose controller lagged, and databases that were not in their healthy phase. */
  unsettled: names,
  /** Faults by Longhorn volume. */
  longhorn: z.record(z.string(), z.string()),
  /** VolumeAttachments that nothing used. */
  orphans: names,
});

export type Baseline = z.output<typeof baselineSchema>;

export function healthBaseline(view: ClusterView): Baseline {
  const objects = [view.nodes, view.pods, view.workloads, view.databases, view.longhornVolumes].flat();
  const times = objects.map(({ metadata }) => metadata.creationTimestamp ?? '');
  const baseline: Baseline = {
    newest: times.reduce((newest, time) => (time > newest ? time : newest), ''),
    nodes: {},
    ready: {},
    daemons: {},
    unsettled: [],
    longhorn: {},
    orphans: orphanedAttachments(view).map(nameOf),
  };
  const serves = servingIn(view);
  const isSteady = (pod: Pod): boolean => serves(pod) && !isCrashLooping(pod, view.readAt);
  const countReady = (name: string, pods: readonly Pod[]): void => {
    const ready = pods.filter(isSteady).length;
    if (ready !== 1) baseline.ready[name] = ready;
  };

  for (const node of view.nodes) {
    const faults = nodeFaults(node);
    if (faults.length > 0) baseline.nodes[nameOf(node)] = faults;
  }
  for (const { workload, pods } of workloadsWithPods(view)) {
    const name = workloadName(workload);
    if (lags(workload)) baseline.unsettled.push(name);
    if (workload.kind !== 'DaemonSet') {
      countReady(name, pods);
      continue;
    }
    const gaps = daemonGaps(workload, pods, isSteady).map((pod) => (pod ? daemonNode(pod) : ''));
    if (gaps.length > 0) baseline.daemons[name] = gaps;
  }
  for (const { database, name, instances } of databaseStates(view)) {
    countReady(`database ${name}`, instances);
    if (database.status.phase !== HEALTHY_PHASE || isSwitchingOver(database))
      baseline.unsettled.push(`database ${name}`);
  }
  for (const volume of view.longhornVolumes) {
    const fault = longhornFault(volume);
    if (fault !== undefined) baseline.longhorn[volume.metadata.name] = fault;
  }
  return baseline;
}

export function isNewerThan(baseline: Baseline, { metadata }: KubeObject): boolean {
  return (metadata.creationTimestamp ?? '') > baseline.newest;
}

export function nodeFaults(node: KubeNode): string[] {
  return [
    ...(isReady(node) ? [] : ['is not Ready']),
    ...(hasLostVote(node) ? ['is not a voting etcd member'] : []),
    ...pressuresOf(node).map((pressure) => `has ${pressure}`),
  ];
}

/** The controller has not yet acted on the latest spec. */
export function lags({ metadata, status }: Workload): boolean {
  return status.observedGeneration < metadata.generation;
}

/** A DaemonSet's pods that fail the test, and `undefined` for each pod that it lacks. */
export function daemonGaps(
  daemonSet: Workload,
  pods: readonly Pod[],
  passes: (pod: Pod) => boolean,
): (Pod | undefined)[] {
  const living = pods.filter((pod) => !isFinished(pod));
  const missing = Math.max(0, daemonSet.status.desiredNumberScheduled - living.length);
  return [...living.filter((pod) => !passes(pod)), ...Array.from({ length: missing }, () => undefined)];
}

/** Until it is scheduled, a DaemonSet's pod names its node only in its affinity. */
export function daemonNode({ spec }: Pod): string {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return spec.nodeName ?? terms?.[0]?.matchFields[0]?.values[0] ?? '';
}
