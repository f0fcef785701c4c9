// Puts a run's precautions in place and takes them back. Each is one patch, which holds only if its object is unchanged.
import type { Clients } from '../../clients/clients.js';
import type { KubeNode, Workload } from '../../model/kube/objects.js';
import {
  EXCLUSION_IS_OURS,
  EXCLUSION_LABEL,
  PRECAUTION_VERSION,
  type Precautions,
  precautionsAmong,
  SURGED_LABEL,
  taintsWhen,
} from '../../model/kube/precautions.js';
import { mapInParallel } from '../../model/util/parallel.js';
import { unlessChanged } from './journal.js';

type Access = Pick<Clients, 'kubernetes'>;

const PATCHES_AT_ONCE = 4;

export async function steerFrom({ kubernetes }: Access, nodes: readonly KubeNode[], steered: boolean): Promise<void> {
  await mapInParallel(nodes, PATCHES_AT_ONCE, (node) =>
    unlessChanged(node, kubernetes.patchTaints(node, taintsWhen(steered, node))),
  );
}

export function exclude({ kubernetes }: Access, node: KubeNode): Promise<void> {
  const patch = { labels: { [EXCLUSION_LABEL]: 'true' }, annotations: { [EXCLUSION_IS_OURS]: PRECAUTION_VERSION } };
  return unlessChanged(node, kubernetes.patchMetadata('node', node, patch));
}

/** A label to which somebody has given another value since is theirs now. */
export function include({ kubernetes }: Access, node: KubeNode): Promise<void> {
  const labels = node.metadata.labels[EXCLUSION_LABEL] === 'true' ? { [EXCLUSION_LABEL]: null } : undefined;
  const patch = { labels, annotations: { [EXCLUSION_IS_OURS]: null } };
  return unlessChanged(node, kubernetes.patchMetadata('node', node, patch));
}

export function surge({ kubernetes }: Access, deployment: Workload): Promise<void> {
  const patch = kubernetes.patchReplicas(deployment, 2, { [SURGED_LABEL]: PRECAUTION_VERSION });
  return unlessChanged(deployment, patch, 'Deployment');
}

/** A number of replicas that somebody has set since stays. Kubernetes removes a pod that is not ready before one that is. */
export function unsurge({ kubernetes }: Access, deployment: Workload): Promise<void> {
  const { replicas } = deployment.spec;
  const patch = kubernetes.patchReplicas(deployment, replicas === 2 ? 1 : replicas, { [SURGED_LABEL]: null });
  return unlessChanged(deployment, patch, 'Deployment');
}

/**
 * Takes back what any run has left, from this machine or another, and returns what that was. While a node is marked its
 * server may be off, so exclusions stay. `permit` is called before each write.
 */
export async function removePrecautions(
  access: Access,
  permit: () => Promise<void>,
  isAnyMarked: boolean,
): Promise<Precautions> {
  const { kubernetes } = access;
  const [nodes, surged] = await Promise.all([kubernetes.nodes(), kubernetes.surgedDeployments()]);
  const found = precautionsAmong(nodes, surged);
  const { steered } = found;
  const excluded = isAnyMarked ? [] : found.excluded;
  for (const deployment of surged) await permit().then(() => unsurge(access, deployment));
  for (const node of excluded) await permit().then(() => include(access, node));
  if (steered.length > 0) await permit().then(() => steerFrom(access, steered, false));
  return { steered, excluded, surged };
}
