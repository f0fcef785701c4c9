import { randomInt } from 'node:crypto';
import type { EventEmitter } from 'node:events';
import type { Faults } from '../faults.js';
import type { Machine } from '../machine.js';
import { timestamp } from '../timestamp.js';
import { Actions, type Time } from './actions.js';
import { formatIpv4 } from './addresses.js';
import { type Image, type Location, type ServerType, SERVER_TYPES } from './catalog.js';
import { ApiError } from './errors.js';
import type { CloudEvents, Durations, Stock } from './events.js';

export type Labels = Record<string, string>;

export interface Entity {
  readonly id: number;
  created: string;
  name: string;
  labels: Labels;
  protection?: { delete: boolean };
}

export interface PrivateNet {
  readonly network: number;
  readonly ip: string;
  readonly mac_address: string;
  alias_ips: string[];
}

export interface Server extends Entity {
  readonly machine: Machine;
  readonly location: Location;
  readonly image: Image;
  type: ServerType;
  /** The status to show instead of `running` or `off` while an action is in progress. */
  transition?: 'initializing' | 'starting' | 'stopping' | 'migrating' | 'deleting';
  privateNets: PrivateNet[];
  placementGroup?: number;
  protection: { delete: boolean; rebuild: boolean };
  backups: boolean;
  rescue: boolean;
  iso?: string;
}

export interface PrimaryIp extends Entity {
  readonly type: 'ipv4' | 'ipv6';
  readonly ip: string;
  readonly location: Location;
  server?: number;
}

export interface FloatingIp extends Entity {
  readonly type: 'ipv4' | 'ipv6';
  readonly ip: string;
  readonly home: Location;
  readonly description: string | null;
  server?: number;
}

export interface StoredVolume extends Entity {
  readonly location: Location;
  readonly format: string | null;
  sizeGb: number;
  server?: number;
  protection: { delete: boolean };
}

interface Subnet {
  readonly type: string;
  readonly ip_range: string;
  readonly network_zone: string;
}

export interface Network extends Entity {
  readonly ipRange: string;
  subnets: Subnet[];
  exposeRoutes: boolean;
  protection: { delete: boolean };
}

export type FirewallTarget =
  { type: 'server'; server: { id: number } } | { type: 'label_selector'; label_selector: { selector: string } };

export interface Firewall extends Entity {
  rules: object[];
  targets: FirewallTarget[];
}

export interface SshKey extends Entity {
  readonly publicKey: string;
}

/** All the resources of one kind. */
export class Collection<T extends Entity> extends Map<number, T> {
  /** @param kind the API's word for one of them */
  constructor(readonly kind: string) {
    super();
  }

  list(): T[] {
    return [...this.values()];
  }

  require(id: number): T {
    const found = this.get(id);
    if (!found) throw new ApiError('not_found', `${this.kind} with ID '${id}' not found`);
    return found;
  }

  requireFreeName(name: string, exceptId?: number): void {
    if (this.list().some((other) => other.name === name && other.id !== exceptId)) {
      throw new ApiError('uniqueness_error', `${this.kind} name is already used`, { fields: [{ name: 'name' }] });
    }
  }

  add(entity: T): T {
    this.requireFreeName(entity.name);
    this.set(entity.id, entity);
    return entity;
  }
}

/** Everything that one token can see. */
export class Project {
  readonly servers = new Collection<Server>('server');
  readonly primaryIps = new Collection<PrimaryIp>('primary_ip');
  readonly floatingIps = new Collection<FloatingIp>('floating_ip');
  readonly volumes = new Collection<StoredVolume>('volume');
  readonly networks = new Collection<Network>('network');
  readonly firewalls = new Collection<Firewall>('firewall');
  readonly sshKeys = new Collection<SshKey>('ssh_key');
  readonly placementGroups = new Collection<Entity>('placement_group');
  readonly actions: Actions;
  types: readonly ServerType[] = SERVER_TYPES;
  /** By type, where it has been set by hand. */
  readonly stock = new Map<ServerType, Stock>();
  /** The most servers that the project may have. */
  serverQuota: number | undefined;
  durations: Durations = { shutdownMs: 0, changeTypeMs: 300 };

  // Ids and addresses start at random, so that those of one lab mean nothing in another.
  private lastId = randomInt(10_000_000, 90_000_000);
  private lastAddress = 127 * 2 ** 24 + randomInt(2 ** 8, 250 * 2 ** 8) * 2 ** 8;

  constructor(
    readonly events: EventEmitter<CloudEvents>,
    readonly faults: Faults,
    pace: number,
    time?: Time,
  ) {
    this.actions = new Actions(() => ++this.lastId, pace, time);
  }

  newEntity(name: string, labels: Labels): Entity {
    return { id: ++this.lastId, created: timestamp(), name, labels };
  }

  /** Loopback and documentation addresses only: nothing sent to one can leave this machine. */
  newAddress(type: 'ipv4' | 'ipv6'): string {
    if (type === 'ipv4') return formatIpv4(++this.lastAddress);
    return `2001:db8:${((this.lastId % 0xffff) + 1).toString(16)}::/64`;
  }

  newPrimaryIp(type: 'ipv4' | 'ipv6', location: Location): PrimaryIp {
    const ip = this.newAddress(type);
    return this.primaryIps.add({ ...this.newEntity(`primary_ip-${this.lastId + 1}`, {}), type, ip, location });
  }

  inStock(type: ServerType): boolean {
    if (this.stock.get(type) === 'sold-out' || this.stock.get(type) === 'listed-available') return false;
    return !this.faults.isOn('out-of-stock') || this.servers.list().some((server) => server.type === type);
  }

  isListedInStock(type: ServerType): boolean {
    if (this.stock.get(type) === 'listed-available') return true;
    return this.inStock(type) && this.stock.get(type) !== 'listed-sold-out';
  }
}
