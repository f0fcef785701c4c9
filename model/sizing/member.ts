import type { HetznerServer, HetznerType } from '../hetzner/objects.js';
import type { Price } from '../hetzner/prices.js';
import { type KubeNode, type Role, type StatsSummary } from '../kube/objects.js';
import { amountsOf } from '../kube/requests.js';
import { type Resources, suggestedReserve } from './reservations.js';
import type { Timeline } from './timeline.js';

export const RESOURCES = ['memory', 'cpu'] as const;
export type Resource = keyof Resources;

const BY_NUMBER = new Intl.Collator('en', { numeric: true });

/** A node that we could resize, with all that is known of its use. */
export interface Member {
  readonly name: string;
  readonly nodeName: string;
  readonly pool: string;
  /** `POOL/KEY`, where its address reveals it. */
  readonly poolKey?: string | undefined;
  /** Its configuration is of a kind in which `replace` and `scale` can add and remove servers. */
  readonly isReplaceable?: boolean;
  readonly role: Role;
  readonly server: HetznerServer;
  readonly node: KubeNode;
  readonly price: Price;
  readonly keepDisk: boolean;
  /** Absent if its kubelet did not answer. */
  readonly summary: StatsSummary | undefined;
  /** Of the whole node, in cores and in bytes. */
  readonly use: Readonly<Record<Resource, Timeline>>;
}

export interface Size {
  readonly type: HetznerType;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** The pool is to do without this node. */
  readonly isRemoved?: boolean;
  /** How many new nodes like this one the pool is to get. */
  readonly copies?: number;
}

/** A type for every node of a pool, or another number of nodes. */
export type Choice = HetznerType | { readonly count: number };

export function isCount(choice: Choice | undefined): choice is { readonly count: number } {
  return choice !== undefined && 'count' in choice;
}

/** Another count takes away the nodes with the highest keys, or adds copies of the last. */
export function recounted(
  pool: readonly Member[],
  count: number,
): { readonly removed: Member[]; readonly model: Member | undefined; readonly copies: number } {
  const sorted = pool.toSorted((a, b) => BY_NUMBER.compare(a.poolKey ?? a.name, b.poolKey ?? b.name));
  return { removed: sorted.slice(count), model: sorted.at(-1), copies: Math.max(count - pool.length, 0) };
}

/** The size of each member if the pool takes this choice. */
export function sizesAfter(pool: readonly Member[], choice: Choice | undefined): Map<Member, Size> {
  if (!isCount(choice)) return new Map(pool.map((member) => [member, sizeAs(member, choice)]));
  const { removed, model, copies } = recounted(pool, choice.count);
  return new Map(
    pool.map((member) => [
      member,
      { ...sizeAs(member), isRemoved: removed.includes(member), copies: member === model ? copies : 0 },
    ]),
  );
}

/** The size that each member is taken to have. */
export type Sizes = (member: Member) => Size;

export function presentSize({ server, node }: Member): Size {
  const { capacity, allocatable } = node.status;
  return { type: server.server_type, capacity: resourcesIn(capacity), allocatable: resourcesIn(allocatable) };
}

/** With the reservations that we suggest, or with its own where those are larger. */
export function sizeAs(member: Member, type = member.server.server_type): Size {
  const { role, server, node } = member;
  const now = resourcesIn(node.status.capacity);
  // A guest sees less memory than its type advertises, by about the same share on each type.
  const memory = Math.floor((now.memory * type.memory) / server.server_type.memory);
  const capacity = type.name === server.server_type.name ? now : { cpu: type.cores * 1000, memory };
  const [own, suggested] = [ownReserve(member), suggestedReserve(role, type.memory)];
  const left = (resource: Resource): number =>
    Math.max(capacity[resource] - Math.max(own[resource], suggested[resource]), 0);
  return { type, capacity, allocatable: { cpu: left('cpu'), memory: left('memory') } };
}

/** What its kubelet reserves now. */
export function ownReserve({ node: { status } }: Member): Resources {
  const [capacity, allocatable] = [resourcesIn(status.capacity), resourcesIn(status.allocatable)];
  return { cpu: capacity.cpu - allocatable.cpu, memory: capacity.memory - allocatable.memory };
}

export function resourcesIn(list: Readonly<Record<string, string>>): Resources {
  const amounts = amountsOf(list);
  return { cpu: amounts.get('cpu') ?? 0, memory: amounts.get('memory') ?? 0 };
}

/** A rough weight of one busy core of each line, from Spare Cores' public Geekbench 6 runs. */
const CORE_SPEEDS = new Map(Object.entries({ cax: 1, ccx: 1.25, cx: 1.3, cpx: 1.8 }));

/** How many cores of `to` the work of one core of `from` takes. We never count on a core being faster. */
export function slowdown(from: HetznerType, to: HetznerType): number {
  const [before, after] = [from, to].map(({ name }) => CORE_SPEEDS.get(name.replace(/\d.*/, '')));
  return before && after ? Math.max(before / after, 1) : 1;
}

export function hasLessOf(resource: Resource, { server }: Member, to: HetznerType): boolean {
  const from = server.server_type;
  return resource === 'memory' ? to.memory < from.memory : to.cores / slowdown(from, to) < from.cores;
}
