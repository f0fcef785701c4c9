import type { Clients } from '../../clients/clients.js';
import { clusterNodes } from '../../model/cluster/nodes.js';
import { type HetznerServer, isAddressOf } from '../../model/hetzner/objects.js';
import { Failure } from '../../model/util/errors.js';

export const CONTROL_PLANE_WORDS = /control.?plane|master|\bcp\d*\b/i;

/**
 * Roles are on the Nodes, which cannot be read while the API is down. So this uses cluster.yaml, the kubeconfig and
 * names.
 */
export async function findControlPlanes({ project, hetzner, kubernetes }: Clients): Promise<HetznerServer[]> {
  const servers = await hetzner.servers();
  const { server: apiUrl } = await kubernetes.identity();
  const declared = project.clusterFile ? clusterNodes(project.clusterFile.config) : [];
  const names = declared.filter(({ role }) => role === 'control-plane').map(({ name }) => name);
  const known = servers.filter((server) => names.includes(server.name) || isAddressOf(server, apiUrl));
  if (names.length > 0) return known;

  const state = await (await project.terraform()).stateServers().catch((error: unknown) => {
    if (known.length === 0 || !(error instanceof Failure)) throw error;
    return [];
  });
  const addresses = new Map(state.map(({ id, address }) => [id, address]));
  const managed = servers.filter(({ id }) => addresses.has(id));
  const likely = managed.filter(({ id, name, labels }) =>
    CONTROL_PLANE_WORDS.test([name, addresses.get(id), ...Object.values(labels)].join(' ')),
  );
  const found = [...new Set([...known, ...likely])];
  return found.length > 0 ? found : managed;
}
