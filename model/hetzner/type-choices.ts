import { type Cost, costChange } from './cost.js';
import { type HetznerServer, type HetznerType, type Stock, stockOf } from './objects.js';
import { isDownsize, type ServerType, typeChangeObstacles } from './server-types.js';

/** A type that a server can take. */
export interface TypeChoice {
  readonly type: string;
  readonly cores: number;
  readonly memoryGb: number;
  readonly diskGb: number;
  readonly stock: Stock;
  /** At list prices, without backups. */
  readonly monthlyChange: Cost | undefined;
  readonly downsize: boolean;
  readonly wayBack: WayBack;
}

/**
 * Whether the server could return to its current type. A disk never shrinks, and a type that is no longer sold cannot
 * be ordered again.
 */
export type WayBack = 'yes' | 'keep-disk' | 'no';

/** The types sold in the server's location that fit it, sold-out ones too, cheapest first. */
export function typeChoices(server: HetznerServer, types: readonly HetznerType[]): TypeChoice[] {
  const { server_type: current, location } = server;
  const price = ({ monthlyChange }: TypeChoice): number => monthlyChange?.net ?? Number.MAX_VALUE;
  return types
    .filter((type) => type.name !== current.name && isSoldIn(location.name, type) && canBecome(server, type))
    .map((type): TypeChoice => ({
      type: type.name,
      cores: type.cores,
      memoryGb: type.memory,
      diskGb: type.disk,
      stock: stockOf(type, location.name),
      monthlyChange: costChange(current, type, location.name),
      downsize: isDownsize(asServerType(current), asServerType(type)),
      wayBack: wayBackFrom(server, type, types),
    }))
    .sort((a, b) => price(a) - price(b));
}

/** Whether Hetzner can change the server to this type in place, assuming that it is in stock. */
export function canBecome(
  { server_type: current, primary_disk_size: diskGb }: HetznerServer,
  type: HetznerType,
): boolean {
  const obstacles = typeChangeObstacles({ architecture: current.architecture, diskGb }, asServerType(type));
  return type.storage_type === current.storage_type && obstacles.length === 0;
}

/** A type that is sold out is still sold. */
export function isSoldIn(location: string, type: HetznerType | undefined): boolean {
  return type !== undefined && ['available', 'sold-out'].includes(stockOf(type, location));
}

export function wayBackFrom(server: HetznerServer, to: HetznerType, types: readonly HetznerType[]): WayBack {
  const { server_type: current, location } = server;
  const listing = types.find(({ name }) => name === current.name);
  if (!isSoldIn(location.name, listing)) return 'no';
  return to.disk <= current.disk ? 'yes' : 'keep-disk';
}

export function asServerType({ name, architecture, cores, memory, disk }: HetznerType): ServerType {
  return { name, architecture, cores, memoryGb: memory, diskGb: disk };
}
