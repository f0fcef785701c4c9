import type { Clients } from '../../clients/clients.js';
import { nameOf } from '../../model/kube/objects.js';
import { Failure } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import type { Machine, Sources } from './machines.js';

/** Throws if state, Hetzner and Kubernetes all answered and have no node in common. That is never "nothing to do". */
export async function requireOneCluster(
  { project, kubernetes }: Clients,
  { state, servers, nodes }: Sources,
  machines: readonly Machine[],
): Promise<void> {
  if (!state || !servers || !nodes || machines.some(({ kind, server }) => kind === 'node' && server)) return;
  const { directory, workspace = process.env.TF_WORKSPACE } = (await project.terraform()).options;
  const where = `The Terraform state of ${directory}${workspace ? ` (workspace ${workspace})` : ''}`;
  const has = `${where} has ${listed(state.map(({ name, id }) => `${name} (id ${id})`))}`;
  if (state.length === 0)
    throw notTheSame(`${where} has no hcloud_server.`, 'Check --dir, --workspace and the backend.');
  if (!machines.some(({ inState, server }) => inState && server)) {
    throw notTheSame(`${has}, but the Hetzner project has none of them.`, "Set HCLOUD_TOKEN to that project's token.");
  }
  const { context, server } = await kubernetes.identity();
  const named = listed(nodes.map((node) => `${nameOf(node)} (${node.spec.providerID ?? 'no provider id'})`));
  throw notTheSame(
    `${has}, but none of them is a node of context "${context}" at ${server}, which has ${named || 'no node'}.`,
    'Check --context, --kubeconfig, --dir and --workspace.',
  );
}

function notTheSame(cause: string, remedy: string): Failure {
  return new Failure(
    `Refused: the Terraform state, the Hetzner project and the kube context are not the same cluster. Nothing was changed.\n${cause}\n${remedy}`,
  );
}
