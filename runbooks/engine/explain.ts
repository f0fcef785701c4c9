import type { Kubernetes } from '../../clients/kubernetes/port.js';
import type { Baseline } from '../../model/kube/baseline.js';
import { type Awaited, causesFor } from '../../model/kube/causes.js';
import type { ClusterView } from '../../model/kube/view.js';
import { unhealthyObjects } from '../../model/rules/health.js';
import { readOwners } from '../fleet/pod-owners.js';
import { attempt } from '../fleet/reader.js';

/**
 * For a step's `explain`: what Kubernetes says about the pods and workloads that `pick` finds in a fresh view. If the
 * events cannot be listed, the objects' own status is all that it goes by.
 */
export async function askForCauses(
  kubernetes: Kubernetes,
  pick: (view: ClusterView) => Awaited | Promise<Awaited>,
): Promise<string[]> {
  const [view, sightings] = await Promise.all([kubernetes.view(), attempt(() => kubernetes.sightings())]);
  return causesFor(await pick(view), view, sightings.value?.events ?? []);
}

/** Why the cluster is worse than at the baseline. */
export function explainHealth(kubernetes: Kubernetes, baseline: Baseline): Promise<string[]> {
  return askForCauses(kubernetes, async (view) =>
    unhealthyObjects(view, baseline, await readOwners(kubernetes, view, baseline)),
  );
}
