import type { Clients } from '../../clients/clients.js';
import type { SavedPlan } from '../../clients/terraform/port.js';
import type { StateServer } from '../../clients/terraform/state.js';
import type { Plan } from '../../inspector/plan.js';
import { plannedServers, poolKeyAt } from '../../inspector/servers.js';
import { clusterNodes, nodeId } from '../../model/cluster/nodes.js';
import type { HetznerServer } from '../../model/hetzner/objects.js';
import type { ClusterView } from '../../model/kube/view.js';
import { HISTORY, type LastResize, parseHistory } from '../../model/stored/history.js';
import { JOURNAL, type Journal, parseJournal } from '../../model/stored/journal.js';
import type { Fleet, ManagedNode, PlannedFleet } from './fleet.js';
import { readGuests } from './guests.js';
import { joinMachines, type Machine, markerIn, missingNodes } from './machines.js';
import { requireOneCluster } from './one-cluster.js';
import { withDistinctPools } from './pool-keys.js';
import { askOnce, type Reader } from './reader.js';

/** The sources that change from minute to minute. */
interface Live {
  readonly state: readonly StateServer[] | undefined;
  readonly servers: readonly HetznerServer[];
  readonly view: ClusterView;
  readonly journal: Journal;
  readonly machines: readonly Machine[];
}

interface Reading extends Pick<Fleet, 'guests' | 'types' | 'pricing'> {
  readonly live: Live;
  readonly history: ReadonlyMap<number, LastResize>;
}

/**
 * Reads the other sources while Terraform plans. That reading is discarded at any sign of other activity: the apply of
 * a killed run may have been changing things, and only a plan that got the state lock shows that such an apply is over.
 */
export async function readFleet(reader: Reader): Promise<PlannedFleet> {
  const terraform = await reader.project.terraform();
  let attempts = 0;
  const makePlan = (): Promise<SavedPlan> => {
    attempts++;
    return terraform.plan();
  };
  // Any error in the early reading occurs again in the second one, which reports it.
  const [planned, early] = await Promise.allSettled([
    reader.ask('plan', makePlan, 'plan'),
    readTheRest({ ...reader, ask: askOnce }),
  ]);
  if (planned.status === 'rejected') throw planned.reason;
  const holds = attempts === 1 && early.status === 'fulfilled' && early.value.live.machines.every(isAtRest);
  const { plan } = planned.value;
  return { ...fleetOf(reader, holds ? early.value : await readTheRest(reader), plan), plan };
}

/** For bringing a node back, which must work also when the configuration does not. */
export async function readFleetWithoutPlan(reader: Reader): Promise<Fleet> {
  return fleetOf(reader, await readTheRest(reader), undefined);
}

/** From Hetzner and Kubernetes alone, for when neither Terraform nor SSH can be counted on. Every node counts as managed. */
export async function readBareFleet(clients: Clients): Promise<Fleet> {
  const guests = { answered: new Map(), silent: new Map() };
  const live = await readLive(clients, undefined);
  const pricing = { currency: '', vatPercent: 0, backupPercent: 0 };
  return fleetOf(clients, { live, history: new Map(), guests, types: [], pricing }, undefined);
}

/** Reads the same nodes again. One whose Node or server has gone stays in the list, so that its absence is noticed. */
export async function refreshFleet<Kind extends Fleet>(clients: Clients, fleet: Kind): Promise<Kind> {
  const { view: fresh, journal, machines } = await readLive(clients, fleet.state);
  const view = { ...fresh, details: fleet.view.details };
  const byId = new Map(machines.map((machine) => [machine.server?.id, machine]));
  const nodes = fleet.nodes.map((managed): ManagedNode => {
    const now = byId.get(managed.server.id);
    const server = now?.server ?? { ...managed.server, status: 'deleted' };
    return { ...managed, server, node: now?.node, marker: now && markerIn(now) };
  });
  const stillMissing = fleet.missingNodes.flatMap(({ id }) => (byId.get(id)?.node ? [] : (byId.get(id)?.server ?? [])));
  return { ...fleet, nodes, missingNodes: stillMissing, marked: markedIn(machines), view, journal };
}

export async function readJournal({ kubernetes }: Pick<Clients, 'kubernetes'>): Promise<Journal> {
  return parseJournal(await kubernetes.readRecords(JOURNAL));
}

export async function readHistory({ kubernetes }: Pick<Clients, 'kubernetes'>): Promise<Map<number, LastResize>> {
  return parseHistory(await kubernetes.readRecords(HISTORY));
}

async function readLive(clients: Clients, inState: Live['state'] | Promise<Live['state']>): Promise<Live> {
  const [state, servers, view, journal] = await Promise.all([
    inState,
    clients.hetzner.servers(),
    clients.kubernetes.view(),
    readJournal(clients),
  ]);
  return { state, servers, view, journal, machines: joinMachines({ state, servers, nodes: view.nodes, journal }) };
}

async function readTheRest(reader: Reader): Promise<Reading> {
  const { project, hetzner, ask } = reader;
  const terraform = await project.terraform();
  const live = await ask('read the cluster', () => readLive(reader, terraform.stateServers()));
  await requireOneCluster(reader, { ...live, nodes: live.view.nodes }, live.machines);
  const servers = live.machines.flatMap(({ kind, server }) => (kind === 'node' && server ? server : []));
  const [types, pricing, history, guests, details] = await ask('read types and guests', () =>
    Promise.all([
      hetzner.serverTypes(),
      hetzner.pricing(),
      readHistory(reader),
      readGuests(reader, servers),
      reader.kubernetes.details(),
    ]),
  );
  return { live: { ...live, view: { ...live.view, details } }, types, pricing, history, guests };
}

function isAtRest(machine: Machine): boolean {
  const { kind, server } = machine;
  return kind !== 'node' || (markerIn(machine) === undefined && server?.status === 'running' && !server.locked);
}

function fleetOf({ project }: Clients, { live, history, ...rest }: Reading, plan: Plan | undefined): Fleet {
  const { state, view, journal, machines } = live;
  const plannedById = new Map(plan && plannedServers(plan).map((server) => [server.id, server]));
  const declaredNodes = project.clusterFile ? clusterNodes(project.clusterFile.config) : [];
  const declaredBy = new Map(declaredNodes.map((node) => [state ? node.address : node.name, node]));
  const nodes = machines.flatMap((machine): ManagedNode[] => {
    const { name, kind, inState, server, node, nodeName, role } = machine;
    if (kind !== 'node' || !server || nodeName === undefined || !role) return [];
    const planned = plannedById.get(server.id);
    const address = planned?.address ?? inState?.address ?? name;
    const declared = declaredBy.get(address);
    return [
      {
        ...{ name, nodeName, role, server, node, inState, address, declared, planned },
        poolKey: declared ? nodeId(declared) : (planned?.poolKey ?? poolKeyAt(address)),
        configured: planned?.typeAfter?.toLowerCase() ?? server.server_type.name,
        marker: markerIn(machine),
        lastResize: history.get(server.id),
      },
    ];
  });
  const serversOf = (some: readonly Machine[]): HetznerServer[] => some.flatMap(({ server }) => server ?? []);
  return {
    ...rest,
    ...{ nodes: withDistinctPools(nodes), state, view, journal, plan },
    otherServers: serversOf(machines.filter(({ kind }) => kind === 'not-a-node')),
    missingNodes: serversOf(missingNodes(machines, new Set(declaredBy.keys()), history)),
    marked: markedIn(machines),
  };
}

function markedIn(machines: readonly Machine[]): Fleet['marked'] {
  return machines.flatMap((machine) => {
    const marker = markerIn(machine);
    return marker ? { nodeName: machine.nodeName ?? machine.name, marker } : [];
  });
}
