import { z } from 'zod';
import type { KubeObject } from './objects.js';

const names = z.array(z.string());

const ownerRecordSchema = z.object({
  /** Its steadily ready pods. */
  ready: z.number(),
  /** When that was, in seconds by this machine's clock. */
  since: z.number(),
  /** Its pods are not restarted, so one that is gone may have done its work. */
  mayEnd: z.boolean().optional(),
  /** The only node on which its pods are of use. */
  node: z.string().optional(),
});

/** How the cluster was at the start. It must fit in an annotation, so it holds only what is unusual. */
export const baselineSchema = z.object({
  /**
   * When the newest object was created, by the cluster's own clock. Anything newer is not this run's responsibility.
   */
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
  /**
   * By add-on, then by object: the part of every add-on that has no key above. The keys above are those that the first
   * release requires. It ignores this one and the next two, and drops them when it writes the marker again.
   */
  addons: z.record(z.string(), z.record(z.string(), z.json())).optional(),
  /**
   * By `ownerKey`: each owner of pods that is not a built-in workload. It may be known only through its pods, so all
   * are listed.
   */
  owners: z.record(z.string(), ownerRecordSchema).optional(),
  /** The node of each long-running pod that has no controller, or an empty name once that node's drain may delete it. */
  barePods: z.record(z.string(), z.string()).optional(),
});

export type Baseline = z.output<typeof baselineSchema>;
export type OwnerRecord = z.output<typeof ownerRecordSchema>;

export function isNewerThan(baseline: Baseline, { metadata }: KubeObject): boolean {
  return (metadata.creationTimestamp ?? '') > baseline.newest;
}

/** Sets an entry, or removes it for `undefined`, so that nothing is left of an earlier object with the same name. */
export function setEntry<Value>(entries: Record<string, Value>, name: string, value: Value | undefined): void {
  if (value === undefined) Reflect.deleteProperty(entries, name);
  else entries[name] = value;
}

/** Records a workload or a database: how many of its pods are steadily ready, and whether it has settled. */
export function recordReadiness(baseline: Baseline, name: string, ready: number | undefined, settled: boolean): void {
  setEntry(baseline.ready, name, ready === 1 ? undefined : ready);
  const index = baseline.unsettled.indexOf(name);
  if (settled && index >= 0) baseline.unsettled.splice(index, 1);
  if (!settled && index < 0) baseline.unsettled.push(name);
}
