// The one join of configuration, state, Hetzner, Kubernetes and the journal.
import type { StateServer } from '../../clients/terraform/state.js';
import { withoutInstanceKeys } from '../../inspector/plan.js';
import { isKubeHetznerServer } from '../../model/hcl/kube-hetzner.js';
import { allAddressesOf, type HetznerServer } from '../../model/hetzner/objects.js';
import { type KubeNode, nameOf, type Role, roleOf, serverIdOf } from '../../model/kube/objects.js';
import type { LastResize } from '../../model/stored/history.js';
import { type Journal, type JournalEntry, openMarker } from '../../model/stored/journal.js';
import type { Marker } from '../../model/stored/marker.js';
import { groupBy } from '../../model/util/group.js';

/** A server that the configuration asks for. */
export interface ConfiguredServer {
  readonly address: string;
  readonly id?: number;
  readonly name: string;
  /** Undefined where it is known only after an apply. */
  readonly type: string | undefined;
}

/** A source that was not asked, or did not answer, is left out. */
export interface Sources {
  readonly config?: readonly ConfiguredServer[];
  readonly state?: readonly StateServer[];
  readonly servers?: readonly HetznerServer[];
  readonly nodes?: readonly KubeNode[];
  readonly journal?: Journal;
}

/** One server or Node, with what each source has of it. */
export interface Machine {
  /** The server's name, if there is a server. */
  readonly name: string;
  /**
   * Only a `node` may be resized. A server whose Node was deleted stays a `node` while the journal has it. If a source
   * does not answer, the machine is assumed to be a `node`.
   */
  readonly kind: 'node' | 'not-a-node' | 'not-in-state';
  readonly configured?: ConfiguredServer;
  readonly inState?: StateServer;
  readonly server?: HetznerServer;
  readonly node?: KubeNode;
  readonly entry?: JournalEntry;
  /** These two come from the Node, or else from the journal. */
  readonly nodeName?: string;
  readonly role?: Role;
}

const byName = new Intl.Collator('en', { numeric: true });

/** Joins the sources by server id. Nodes come first, workers before control planes, then by name. */
export function joinMachines({ config = [], state, servers, nodes, journal }: Sources): Machine[] {
  const serverById = new Map(servers?.map((server) => [server.id, server]));
  const nodeById = new Map(nodes?.map((node) => [serverIdOf(node), node]));
  const nodeByName = new Map(nodes?.map((node) => [nameOf(node), node]));
  const configuredBy = new Map(config.map((server) => [server.id ?? server.address, server]));
  const configuredByName = new Map(config.map((server) => [server.name, server]));
  const nodeOf = (id: number, name: string, server: HetznerServer | undefined): KubeNode | undefined => {
    const namesake = nodeByName.get(name.toLowerCase());
    const fits = namesake && serverIdOf(namesake) === undefined && (!server || hasAddressOf(namesake, server));
    return nodeById.get(id) ?? (fits ? namesake : undefined);
  };
  const entryOf = (id: number): JournalEntry | undefined =>
    // The work on a server that has been deleted is over.
    servers && !serverById.has(id) ? undefined : journal?.entries.get(id);

  const machines: Machine[] = [];
  const add = (machine: Omit<Machine, 'nodeName' | 'role'>): void => {
    const { node, entry } = machine;
    machines.push({
      ...machine,
      nodeName: node ? nameOf(node) : entry?.nodeName,
      role: node ? roleOf(node) : entry?.role,
    });
  };
  for (const candidate of state ?? servers ?? []) {
    const { id } = candidate;
    const inState = 'address' in candidate ? candidate : undefined;
    const server = serverById.get(id);
    const name = server?.name ?? candidate.name;
    const [node, entry] = [nodeOf(id, name, server), entryOf(id)];
    const kind = nodes && !node && !entry ? 'not-a-node' : 'node';
    // Without the state, nothing says that such a server belongs here.
    if (!inState && kind === 'not-a-node') continue;
    const configured = inState
      ? (configuredBy.get(id) ?? configuredBy.get(inState.address))
      : configuredByName.get(name);
    add({ name, kind, configured, inState, server, node, entry });
  }
  const joined = new Set(machines.map(({ node }) => node));
  for (const node of nodes?.filter((each) => !joined.has(each)) ?? []) {
    const [name, id = NaN] = [nameOf(node), serverIdOf(node)];
    const configured = state ? undefined : configuredByName.get(name);
    add({
      name,
      kind: state ? 'not-in-state' : 'node',
      configured,
      server: serverById.get(id),
      node,
      entry: entryOf(id),
    });
  }
  // Another project's run may have left a node off whose Node is gone.
  const known = new Set(machines.map(({ nodeName }) => nodeName));
  for (const [id, entry] of journal?.entries ?? []) {
    const server = serverById.get(id);
    if (server && !known.has(entry.nodeName)) add({ name: server.name, kind: 'not-in-state', server, entry });
  }
  const rank = ({ kind, role }: Machine): number => (kind === 'node' ? Number(role === 'control-plane') : 2);
  return machines.sort((a, b) => rank(a) - rank(b) || byName.compare(a.name, b.name));
}

/** Throws if it has a marker that this version cannot read. */
export function markerIn({ server, node, entry }: Machine): Marker | undefined {
  return openMarker(server, node, entry);
}

/**
 * The servers that have no Node although they should. Plain Terraform may keep a bastion in the same resource as its
 * nodes, so there a server that runs counts only if it is named like one of them.
 */
export function missingNodes(
  machines: readonly Machine[],
  declared: ReadonlySet<string>,
  history: ReadonlyMap<number, LastResize>,
): Machine[] {
  const stemOf = (name: string): string => name.replace(/\d+$/, '#');
  const nodesByBlock = groupBy(
    machines.filter(({ kind }) => kind === 'node'),
    ({ inState }) => inState && withoutInstanceKeys(inState.address),
  );
  return machines.filter(({ name, kind, inState, server }) => {
    if (kind !== 'not-a-node' || !inState || !server) return false;
    const siblings = nodesByBlock.get(withoutInstanceKeys(inState.address)) ?? [];
    return (
      declared.has(inState.address) ||
      history.has(server.id) ||
      isKubeHetznerServer(inState) ||
      siblings.some((sibling) => server.status !== 'running' || stemOf(sibling.name) === stemOf(name))
    );
  });
}

/** Only for a Node that no cloud controller gave an id. Staging and production often share private addresses. */
function hasAddressOf(node: KubeNode, server: HetznerServer): boolean {
  const addresses = allAddressesOf(server);
  const external = node.status.addresses.filter(({ type }) => type === 'ExternalIP');
  return (external.length > 0 ? external : node.status.addresses).some(({ address }) => addresses.includes(address));
}
