import { type Cost, monthlyCost, totalCost } from '../../../model/hetzner/cost.js';
import type { Price } from '../../../model/hetzner/prices.js';
import type { Reading } from '../../../model/sizing/reading.js';
import { groupBy } from '../../../model/util/group.js';
import {
  allocatableOf,
  type Capacity,
  capacityOf,
  type Configz,
  isReady,
  nameOf,
  type Role,
  roleOf,
} from '../../../model/kube/objects.js';
import { isMarked } from '../../../model/stored/marker.js';
import type { Shape } from '../../engine/events.js';
import type { AskedMachine } from './machines.js';
import type { Answers } from './sources.js';

/** A part is absent if its source was silent or does not have the machine. */
export interface NodeStatus {
  readonly name: string;
  readonly kind: AskedMachine['kind'];
  readonly serverId?: number;
  readonly address?: string;
  readonly config?: { readonly type?: string };
  readonly state?: { readonly type: string };
  readonly hetzner?: Shape & { readonly status: string; readonly monthlyCost?: Cost; readonly price?: Price };
  readonly guest?: Capacity;
  /** What the kubelet says is in use now. */
  readonly usage?: Reading;
  readonly kubernetes?: {
    readonly name: string;
    readonly role: Role;
    readonly type?: string;
    readonly ready: boolean;
    readonly cordoned: boolean;
    readonly marked: boolean;
    readonly capacity: Capacity;
    readonly allocatable: Capacity;
  };
  readonly kubelet?: Pick<Configz, 'kubeReserved' | 'systemReserved' | 'evictionHard' | 'evictionSoft'>;
}

/** The cluster's Nodes, autoscaled ones too. The cost is that of all servers shown. */
export interface Totals {
  readonly nodes: number;
  readonly hetzner?: Omit<Shape, 'type'>;
  readonly capacity?: Capacity;
  readonly allocatable?: Capacity;
  readonly monthlyCost?: Cost;
  /** With older prices, stated prices and backups. It is absent if one of them is not known. */
  readonly likelyCost?: Cost;
  readonly currency?: string;
}

export interface Silence {
  readonly source: keyof Answers | 'guest' | 'kubelet';
  /** Empty for a source that answers for all nodes. */
  readonly nodes: readonly string[];
  readonly problem: string;
}

/** Picks the fields to show. Plans and states hold secrets, so nothing else from them may get into the result. */
export function statusOf(machine: AskedMachine, price?: Price): NodeStatus {
  const { name, kind, configured, inState, server, node, guest, kubelet, usage } = machine;
  const facts = guest?.value;
  const settings = kubelet?.value;
  return {
    name,
    kind,
    serverId: server?.id ?? inState?.id,
    address: configured?.address ?? inState?.address,
    config: configured && { type: configured.type },
    state: inState && { type: inState.serverType },
    hetzner: server && {
      type: server.server_type.name,
      cores: server.server_type.cores,
      memoryGb: server.server_type.memory,
      diskGb: server.primary_disk_size,
      status: server.status,
      monthlyCost: monthlyCost(server.server_type, server.location.name),
      price,
    },
    usage,
    guest: facts && { cores: facts.cores, memoryBytes: facts.memoryBytes, storageBytes: facts.filesystem.bytes },
    kubernetes: node && {
      name: nameOf(node),
      role: roleOf(node),
      type: node.metadata.labels['node.kubernetes.io/instance-type'],
      ready: isReady(node),
      cordoned: node.spec.unschedulable,
      marked: isMarked(node),
      capacity: capacityOf(node),
      allocatable: allocatableOf(node),
    },
    kubelet: settings && {
      kubeReserved: settings.kubeReserved,
      systemReserved: settings.systemReserved,
      evictionHard: settings.evictionHard,
      evictionSoft: settings.evictionSoft,
    },
  };
}

export function totalsOf(rows: readonly NodeStatus[], { hetzner, kubernetes }: Answers): Totals {
  const nodes = rows.filter(({ kind }) => kind !== 'not-a-node');
  const servers = nodes.flatMap((row) => row.hetzner ?? []);
  const kubeNodes = nodes.flatMap((row) => row.kubernetes ?? []);
  const sum = <Key extends string>(items: readonly Record<Key, number>[], ...keys: Key[]): Record<Key, number> =>
    Object.fromEntries(keys.map((key) => [key, items.reduce((total, item) => total + item[key], 0)])) as Record<
      Key,
      number
    >;
  const figures = (part: 'capacity' | 'allocatable'): Capacity | undefined =>
    kubernetes.value &&
    sum(
      kubeNodes.map((node) => node[part]),
      'cores',
      'memoryBytes',
      'storageBytes',
    );
  return {
    nodes: nodes.length,
    hetzner: hetzner.value && sum(servers, 'cores', 'memoryGb', 'diskGb'),
    capacity: figures('capacity'),
    allocatable: figures('allocatable'),
    monthlyCost: hetzner.value && totalCost(rows.flatMap((row) => (row.hetzner ? [row.hetzner.monthlyCost] : []))),
    likelyCost: hetzner.value && totalCost(rows.flatMap((row) => (row.hetzner ? [row.hetzner.price?.likely] : []))),
    currency: hetzner.value?.pricing.currency,
  };
}

export function silencesIn(sources: Answers, machines: readonly AskedMachine[]): Silence[] {
  const whole = (['config', 'state', 'hetzner', 'kubernetes'] as const).flatMap((source) => {
    const { problem } = sources[source];
    return problem === undefined ? [] : { source, nodes: [], problem };
  });
  const perNode = (['guest', 'kubelet'] as const).flatMap((source) =>
    [...groupBy(machines, (machine) => (machine.kind === 'node' ? machine[source]?.problem : undefined))].map(
      ([problem, silent]) => ({ source, nodes: silent.map(({ name }) => name), problem }),
    ),
  );
  return [...whole, ...perNode];
}
