import { readClusterView } from '../clients/kubernetes/cluster-view.js';
import type { StateServer } from '../clients/terraform/state.js';
import { Failure } from '../model/util/errors.js';
import { allAddressesOf, type HetznerServer } from '../model/hetzner/objects.js';
import { type KubeNode, nameOf, type Role, roleOf, serverIdOf } from '../model/kube/objects.js';
import type { ClusterView } from '../model/kube/view.js';
import { listed } from '../model/util/text.js';
import { ask, type Session } from './engine/session.js';

/** A server that is in the state, in the Hetzner project and in the cluster. */
export interface ManagedNode {
  /** The server's name. */
  readonly name: string;
  /** The Node's name, which need not be the same. */
  readonly nodeName: string;
  readonly role: Role;
  readonly inState: StateServer;
  readonly server: HetznerServer;
  readonly node: KubeNode;
}

export interface Inventory {
  /** In the order of a roll: workers first, then by name. */
  readonly nodes: readonly ManagedNode[];
  /** In the state but not in the cluster, such as a NAT router. */
  readonly otherServers: readonly HetznerServer[];
  readonly view: ClusterView;
}

/** Joins state, Hetzner and Kubernetes by server id, and refuses unless they are the same cluster. */
export async function takeInventory(session: Session): Promise<Inventory> {
  const { project, hetzner, kubectl } = session;
  const terraform = await project.terraform();
  const [state, servers, view] = await ask(session, 'read the cluster', () =>
    Promise.all([terraform.stateServers(), hetzner.servers(), readClusterView(kubectl)]),
  );
  const inventory = { ...joinNodes(state, servers, view.nodes), view };
  if (inventory.nodes.length > 0) return inventory;
  throw await differentClusters(session, state, inventory.otherServers, view.nodes);
}

/** Why no server of the state is a node: a state without one is never "nothing to do". */
export async function differentClusters(
  { project, kubectl }: Session,
  state: readonly StateServer[],
  otherServers: readonly HetznerServer[],
  kubeNodes: readonly KubeNode[],
): Promise<Failure> {
  const { directory, workspace = process.env.TF_WORKSPACE } = (await project.terraform()).options;
  const where = `The Terraform state of ${directory}${workspace ? ` (workspace ${workspace})` : ''}`;
  const { context, server } = await kubectl.identity();
  const has = `${where} has ${listed(state.map(({ name, id }) => `${name} (id ${id})`))}`;
  if (state.length === 0)
    return notTheSame(`${where} has no hcloud_server.`, 'Check --dir, --workspace and the backend.');
  if (otherServers.length === 0) {
    return notTheSame(`${has}, but the Hetzner project has none of them.`, "Set HCLOUD_TOKEN to that project's token.");
  }
  const nodes = listed(kubeNodes.map((node) => `${nameOf(node)} (${node.spec.providerID ?? 'no provider id'})`));
  return notTheSame(
    `${has}, but none of them is a node of context "${context}" at ${server}, which has ${nodes || 'no node'}.`,
    'Check --context, --kubeconfig, --dir and --workspace.',
  );
}

export function joinNodes(
  state: readonly StateServer[],
  servers: readonly HetznerServer[],
  kubeNodes: readonly KubeNode[],
): Omit<Inventory, 'view'> {
  const serverById = new Map(servers.map((server) => [server.id, server]));
  const nodeById = new Map(kubeNodes.map((node) => [serverIdOf(node), node]));
  const nodeByName = new Map(kubeNodes.map((node) => [nameOf(node), node]));
  const nodes: ManagedNode[] = [];
  const otherServers: HetznerServer[] = [];
  for (const inState of state) {
    const server = serverById.get(inState.id);
    if (!server) continue;
    const namesake = nodeByName.get(server.name.toLowerCase());
    const node = nodeById.get(server.id) ?? (namesake && hasAddressOf(namesake, server) ? namesake : undefined);
    if (node) nodes.push({ name: server.name, nodeName: nameOf(node), role: roleOf(node), inState, server, node });
    else otherServers.push(server);
  }
  const rank = ({ role }: ManagedNode): number => (role === 'worker' ? 0 : 1);
  nodes.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name, 'en', { numeric: true }));
  return { nodes, otherServers };
}

/** Only for a Node that no cloud controller gave an id. Staging and production often share private addresses. */
function hasAddressOf(node: KubeNode, server: HetznerServer): boolean {
  const addresses = allAddressesOf(server);
  const external = node.status.addresses.filter(({ type }) => type === 'ExternalIP');
  const telling = external.length > 0 ? external : node.status.addresses;
  return serverIdOf(node) === undefined && telling.some(({ address }) => addresses.includes(address));
}

function notTheSame(cause: string, remedy: string): Failure {
  return new Failure(
    `Refused: the Terraform state, the Hetzner project and the kube context are not the same cluster. Nothing was changed.\n${cause}\n${remedy}`,
  );
}
