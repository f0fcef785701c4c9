import { changedAttributes } from './attributes.js';
import { asObject, asString, type JsonObject } from './json.js';
import { poolSlot } from './kube-hetzner.js';
import { isServer, type Action, type Change, type Plan } from './plan.js';

/** A managed `hcloud_server`. A value is `undefined` where the plan has none: before a create, or until apply. */
export interface PlannedServer {
  readonly address: string;
  readonly id: number | undefined;
  readonly name: string | undefined;
  /** `POOL/KEY`, where the address reveals it. */
  readonly poolKey: string | undefined;
  readonly action: Action;
  /** What Hetzner reported while the plan was made. */
  readonly typeBefore: string | undefined;
  readonly typeAfter: string | undefined;
  /** What the state said before that refresh. */
  readonly typeInState: string | undefined;
  readonly keepDiskBefore: boolean;
  readonly keepDiskAfter: boolean;
  /** Names of the attributes that an update or a replacement changes. */
  readonly changedAttributes: readonly string[];
  readonly status: string | undefined;
  /** The server's real disk, which may be smaller than its type's. */
  readonly diskGb: number | undefined;
  readonly location: string | undefined;
  readonly labels: Readonly<Record<string, string>>;
}

/** For the rules, which also need the entry behind the facts. */
export interface Server extends Omit<PlannedServer, 'labels' | 'poolKey'> {
  readonly change: Change;
}

/** Every managed server, untouched ones too. Unlike a verdict, this holds values that are marked sensitive. */
export function plannedServers(plan: Plan): PlannedServer[] {
  return serversOf(plan).map(({ change, ...facts }) => ({
    ...facts,
    poolKey: poolKeyOf(change),
    labels: labelsIn(currentValues(change).labels),
  }));
}

export function serversOf(plan: Plan): Server[] {
  // By id, because the address may have moved since the state was written.
  const drift = new Map(plan.drift.filter(isServer).map((change) => [change.before.id ?? change.address, change]));
  return plan.changes
    .filter((change) => isServer(change) && !change.deposed)
    .map((change) => serverOf(change, drift.get(change.before.id ?? change.address)));
}

/** The server would change its type in place. */
export function isResize({ action, changedAttributes }: Pick<PlannedServer, 'action' | 'changedAttributes'>): boolean {
  return action === 'update' && changedAttributes.includes('server_type');
}

/** `node` is a server's name, address or id, or `POOL/KEY`. */
export function matchesNode({ name, address, id, change }: Server, node: string): boolean {
  return [name, address, id?.toString(), poolKeyOf(change)].includes(node);
}

function serverOf(change: Change, drift: Change | undefined): Server {
  const { address, action, before, after } = change;
  const current = currentValues(change);
  const changed = action === 'no-op' || action === 'update' || action === 'replace' ? changedAttributes(change) : [];
  return {
    change,
    address,
    id: wholeNumber(before.id),
    name: asString(current.name),
    // If an entry contradicts itself, assume the more dangerous action.
    action: action === 'no-op' && changed.length > 0 ? 'update' : action,
    typeBefore: asString(before.server_type),
    typeAfter: asString(after.server_type),
    typeInState: asString(drift?.before.server_type ?? before.server_type),
    keepDiskBefore: before.keep_disk === true,
    keepDiskAfter: after.keep_disk === true,
    changedAttributes: changed,
    status: asString(before.status),
    diskGb: wholeNumber(before.primary_disk_size),
    location: asString(current.location),
  };
}

function currentValues({ action, before, after }: Change): JsonObject {
  return action === 'create' ? after : before;
}

function wholeNumber(value: unknown): number | undefined {
  if (typeof value === 'number') return value;
  return /^\d+$/.test(asString(value) ?? '') ? Number(value) : undefined;
}

function labelsIn(value: unknown): Record<string, string> {
  const entries = Object.entries(asObject(value));
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

/** `POOL/KEY` from a server's address alone, for the commands that make no plan. */
export function poolKeyAt(address: string): string | undefined {
  const [, module = '', name, index] = /^(?:(.*)\.)?hcloud_server\.([^.[]+)(?:\["?(.*?)"?\])?$/.exec(address) ?? [];
  return name === undefined ? undefined : poolKeyOf({ module, name, index });
}

function poolKeyOf(change: Pick<Change, 'module' | 'name' | 'index'>): string | undefined {
  const slot = poolSlot(change);
  if (slot) return `${slot.pool}/${slot.key}`;
  // Our own stack's logical ids are POOL_KEY.
  if (change.index === undefined) return /^[^_]+_[^_]+$/.test(change.name) ? change.name.replace('_', '/') : undefined;
  // A pool is a module instance, as in module.pools["web"].hcloud_server.node[0], or else the resource itself.
  return `${/\["([^"]+)"\]$/.exec(change.module)?.[1] ?? change.name}/${change.index}`;
}
