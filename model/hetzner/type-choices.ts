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
  readonly monthlyChange: Cost | undefined;
  readonly downsize: boolean;
  /** To the type that the server has now. A disk never shrinks, and a type that is no longer sold cannot be had again. */
  readonly wayBack: 'yes' | 'keep-disk' | 'no';
}

/** The types sold in the server's location that fit it, sold-out ones too, cheapest first. */
export function typeChoices(server: HetznerServer, types: readonly HetznerType[]): TypeChoice[] {
  const { server_type: current, location, primary_disk_size: diskGb } = server;
  const sold = types.filter((type) => ['available', 'sold-out'].includes(stockOf(type, location.name)));
  const isStillSold = sold.some(({ name }) => name === current.name);
  const price = ({ monthlyChange }: TypeChoice): number => monthlyChange?.net ?? Number.MAX_VALUE;
  return sold
    .filter((type) => type.name !== current.name && type.storage_type === current.storage_type)
    .filter(
      (type) => typeChangeObstacles({ architecture: current.architecture, diskGb }, asServerType(type)).length === 0,
    )
    .map((type): TypeChoice => ({
      type: type.name,
      cores: type.cores,
      memoryGb: type.memory,
      diskGb: type.disk,
      stock: stockOf(type, location.name),
      monthlyChange: costChange(current, type, location.name),
      downsize: isDownsize(asServerType(current), asServerType(type)),
      wayBack: isStillSold ? (type.disk <= current.disk ? 'yes' : 'keep-disk') : 'no',
    }))
    .sort((a, b) => price(a) - price(b));
}

export function asServerType({ name, architecture, cores, memory, disk }: HetznerType): ServerType {
  return { name, architecture, cores, memoryGb: memory, diskGb: disk };
}
