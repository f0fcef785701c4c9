import type { Kubernetes } from '../../clients/kubernetes/port.js';
import type { Baseline } from '../../model/kube/baseline.js';
import { ownerKey, type OwnerReadings } from '../../model/kube/owners.js';
import type { ClusterView } from '../../model/kube/view.js';
import { ownersInDoubt } from '../../model/rules/other-pods-health.js';
import { mapInParallel } from '../../model/util/parallel.js';
import { attempt } from './reader.js';

const OWNERS_AT_ONCE = 8;

/** Looks up each custom owner that has lost a pod. If one cannot be read, it is assumed to still want all its pods. */
export async function readOwners(
  kubernetes: Kubernetes,
  view: ClusterView,
  baseline: Baseline,
): Promise<OwnerReadings> {
  const readings = await mapInParallel(ownersInDoubt(view, baseline), OWNERS_AT_ONCE, async (owner) => {
    const { value } = await attempt(async () => (await kubernetes.podOwner(owner)) ?? ('gone' as const));
    return value ? [[ownerKey(owner), value] as const] : [];
  });
  return new Map(readings.flat());
}
