// Whether the pods of custom owners, and bare pods, are worse off than at the baseline.
import type { Baseline, OwnerRecord } from '../kube/baseline.js';
import type { Finding } from '../kube/causes.js';
import { isTerminating, nameOf, type Pod } from '../kube/objects.js';
import { loweredTo, ownerAt, type OwnerReadings, type OwnerRef } from '../kube/owners.js';
import { type ClusterView, nodeNamed } from '../kube/view.js';
import { causesOf, servingIn, withCause } from '../kube/workloads.js';
import { isLiving, podsByOwner } from './other-pods.js';

/** The owners that have lost a ready pod. Only the owner object can show whether that is intended. */
export function ownersInDoubt(view: ClusterView, baseline: Baseline): OwnerRef[] {
  const serves = servingIn(view);
  return Object.entries(baseline.owners ?? {})
    .filter(([key, { ready, mayEnd }]) => !mayEnd && (podsByOwner(view).get(key) ?? []).filter(serves).length < ready)
    .map(([key]) => ownerAt(key));
}

/** A pod that is there must be ready. One that is missing counts too, unless its owner no longer wants it. */
export function ownerFindings(
  view: ClusterView,
  baseline: Baseline,
  watchedNodes: ReadonlySet<string>,
  readings: OwnerReadings,
): Finding[] {
  const serves = servingIn(view);
  const heirsOf = succession(view, baseline);
  return Object.entries(baseline.owners ?? {}).flatMap(([key, record]): Finding[] => {
    const reading = readings.get(key);
    if (typeof reading === 'object' && isTerminating(reading)) return [];
    if (record.node !== undefined && !watchedNodes.has(record.node)) return [];
    const owner = ownerAt(key);
    const own = podsByOwner(view).get(key) ?? [];
    const living = own.filter(isLiving);
    const pods = [...living, ...heirsOf(owner, record, record.ready - living.length)];
    // Longhorn starts no instance manager on a node that stays cordoned.
    const mayBeAbsent = record.mayEnd ?? nodeNamed(view, record.node ?? '')?.spec.unschedulable;
    const wanted = mayBeAbsent ? 0 : reading && loweredTo(reading, record.since);
    const needed = Math.min(record.ready, Math.max(wanted ?? record.ready, pods.length));
    const ready = pods.filter(serves).length;
    if (ready >= needed) return [];
    const unready = [...new Set([...own, ...pods])].filter((pod) => !serves(pod));
    const problem = `${owner.kind} ${owner.namespace}/${owner.name} has ${ready} of ${needed} pods ready${causesOf(unready)}`;
    return [{ problem, owners: [owner], pods: unready }];
  });
}

export function barePodFindings(view: ClusterView, baseline: Baseline): Finding[] {
  const serves = servingIn(view);
  const byName = new Map(view.pods.map((pod) => [nameOf(pod), pod]));
  return Object.entries(baseline.barePods ?? {}).flatMap(([name, node]): Finding[] => {
    const pod = byName.get(name);
    const isThere = pod !== undefined && isLiving(pod);
    if (isThere ? serves(pod) : node === '') return [];
    if (pod && !isTerminating(pod)) return [{ problem: `pod ${withCause(pod)} no longer serves`, pods: [pod] }];
    return [{ problem: `pod ${name} is gone from ${node}, and has no controller to recreate it` }];
  });
}

/**
 * An operator may replace a pod under a new owner. So each pod of a newer owner of the same kind and namespace counts
 * in place of one missing pod.
 */
function succession(
  view: ClusterView,
  { owners = {} }: Baseline,
): (owner: OwnerRef, record: OwnerRecord, missing: number) => Pod[] {
  const serves = servingIn(view);
  const taken = new Set<Pod>();
  return ({ apiVersion, kind, namespace }, { since, mayEnd, node }, missing) => {
    if (missing <= 0 || mayEnd || node !== undefined) return [];
    const heirs = [...podsByOwner(view)]
      .filter(([key]) => key.startsWith(`${apiVersion} ${kind} ${namespace}/`))
      .flatMap(([key, pods]) => ((owners[key]?.since ?? Infinity) > since ? pods : []))
      .filter((pod) => isLiving(pod) && !taken.has(pod))
      .sort((a, b) => Number(serves(b)) - Number(serves(a)))
      .slice(0, missing);
    for (const pod of heirs) taken.add(pod);
    return heirs;
  };
}
