import type { StateServer } from '../../../clients/terraform/state.js';
import type { GuestFacts } from '../../../model/guest/facts.js';
import { addressesOf, type HetznerServer, type ServerAddresses } from '../../../model/hetzner/objects.js';
import { type Configz, isReady, type KubeNode, nameOf, roleOf, serverIdOf } from '../../../model/kube/objects.js';
import { mapInParallel } from '../../../model/util/parallel.js';
import { readGuest } from '../../guests.js';
import { joinNodes } from '../../inventory.js';
import type { Session } from '../../engine/session.js';
import { type Answer, attempt, type ConfiguredServer, type Sources } from './sources.js';

/** One server or Node, with what each source that answered has of it. */
export interface Machine {
  readonly name: string;
  /** Only a `node` is ours to resize. Where a source is silent, a machine is taken for one. */
  readonly kind: 'node' | 'not-a-node' | 'not-in-state';
  readonly configured?: ConfiguredServer;
  readonly inState?: StateServer;
  readonly server?: HetznerServer;
  readonly node?: KubeNode;
  /** These two are absent if they were not asked. */
  readonly guest?: Answer<GuestFacts>;
  readonly kubelet?: Answer<Configz>;
}

const AT_ONCE = 16;

/** Joins the sources that answered, by server id. Nodes come first, in the order of a roll. */
export function joinSources({ config, state, hetzner, kubernetes }: Sources): Machine[] {
  const servers = hetzner.value?.servers;
  const nodes = kubernetes.value?.nodes;
  const serverById = new Map(servers?.map((server) => [server.id, server]));
  const wanted = config.value?.servers ?? [];
  const configuredBy = new Map(wanted.map((server) => [server.id ?? server.address, server]));
  const configuredByName = new Map(wanted.map((server) => [server.name, server]));
  const candidates = state.value ?? (servers ?? []).map(({ id, name }) => ({ id, name, address: '', serverType: '' }));
  const nodeOf = servers ? joinedNodes(candidates, servers, nodes ?? []) : new Map<number, KubeNode>();
  const nodeById = new Map(nodes?.map((node) => [serverIdOf(node) ?? nameOf(node), node]));

  const machines = candidates.flatMap((candidate): Machine[] => {
    const { id, name, address } = candidate;
    const server = serverById.get(id);
    const node = server ? nodeOf.get(id) : (nodeById.get(id) ?? nodeById.get(name.toLowerCase()));
    // Without the state, nothing says that such a server belongs here.
    if (!state.value && nodes && !node) return [];
    const configured = state.value ? (configuredBy.get(id) ?? configuredBy.get(address)) : configuredByName.get(name);
    const kind = nodes && !node ? 'not-a-node' : 'node';
    return [{ name: server?.name ?? name, kind, configured, inState: state.value && candidate, server, node }];
  });
  const joined = new Set(machines.map(({ node }) => node));
  for (const node of nodes?.filter((each) => !joined.has(each)) ?? []) {
    const name = nameOf(node);
    const server = serverById.get(serverIdOf(node) ?? NaN);
    const kind = state.value ? 'not-in-state' : 'node';
    machines.push({ name, kind, server, node, configured: state.value ? undefined : configuredByName.get(name) });
  }
  const rank = ({ kind, node }: Machine): number =>
    kind === 'node' ? Number(node !== undefined && roleOf(node) !== 'worker') : 2;
  return machines.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name, 'en', { numeric: true }));
}

/** Adds what each node's guest and kubelet say. One that is known to be down is not waited for. */
export function askMachines({ ssh, kubectl }: Session, machines: readonly Machine[]): Promise<Machine[]> {
  return mapInParallel(machines, AT_ONCE, async (machine) => {
    const { name, kind, server, node } = machine;
    const addresses = server ? addressesOf(server) : node && addressesOfNode(node);
    const isOn = (server?.status ?? 'running') === 'running';
    const [guest, kubelet] = await Promise.all([
      ssh && addresses && isOn && kind === 'node'
        ? attempt(async () => (await readGuest(ssh.host({ name, ...addresses }))).facts)
        : undefined,
      node && isOn && isReady(node) ? attempt(() => kubectl.configz(nameOf(node))) : undefined,
    ]);
    return { ...machine, guest, kubelet };
  });
}

function joinedNodes(...sources: Parameters<typeof joinNodes>): Map<number, KubeNode> {
  return new Map(joinNodes(...sources).nodes.map(({ server, node }) => [server.id, node]));
}

function addressesOfNode({ status }: KubeNode): ServerAddresses {
  const find = (wanted: string, isIpv6: boolean): string | undefined =>
    status.addresses.find(({ type, address }) => type === wanted && address.includes(':') === isIpv6)?.address;
  return { ipv4: find('ExternalIP', false), ipv6: find('ExternalIP', true), privateIp: find('InternalIP', false) };
}
