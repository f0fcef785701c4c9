import type { Concern } from '../consent/concern.js';

/** What decides whether a server can take a type. The catalog below and Hetzner's API can both supply it. */
export interface ServerType {
  readonly name: string;
  readonly architecture: string;
  readonly cores: number;
  readonly memoryGb: number;
  readonly diskGb: number;
  /** EUR per month in the EU locations, without VAT and the IPv4 address. */
  readonly listPrice?: number;
}

type Row = readonly [architecture: string, cores: number, memoryGb: number, diskGb: number, listPrice?: number];

const ROWS: Readonly<Record<string, Row>> = {
  cax11: ['arm', 2, 4, 40, 5.99],
  cax21: ['arm', 4, 8, 80, 10.49],
  cax31: ['arm', 8, 16, 160, 20.99],
  cax41: ['arm', 16, 32, 320, 40.99],
  ccx13: ['x86', 2, 8, 80, 42.99],
  ccx23: ['x86', 4, 16, 160, 85.99],
  ccx33: ['x86', 8, 32, 240, 138.49],
  ccx43: ['x86', 16, 64, 360, 275.99],
  ccx53: ['x86', 32, 128, 600, 533.49],
  ccx63: ['x86', 48, 192, 960, 853.49],
  cpx11: ['x86', 2, 2, 40],
  cpx12: ['x86', 1, 2, 40, 11.49],
  cpx21: ['x86', 3, 4, 80],
  cpx22: ['x86', 2, 4, 80, 19.49],
  cpx31: ['x86', 4, 8, 160],
  cpx32: ['x86', 4, 8, 160, 35.49],
  cpx41: ['x86', 8, 16, 240],
  cpx42: ['x86', 8, 16, 320, 69.49],
  cpx51: ['x86', 16, 32, 360],
  cpx52: ['x86', 12, 24, 480, 100.49],
  cpx62: ['x86', 16, 32, 640, 129.99],
  cx22: ['x86', 2, 4, 40],
  cx23: ['x86', 2, 4, 40, 5.49],
  cx32: ['x86', 4, 8, 80],
  cx33: ['x86', 4, 8, 80, 8.49],
  cx42: ['x86', 8, 16, 160],
  cx43: ['x86', 8, 16, 160, 15.99],
  cx52: ['x86', 16, 32, 320],
  cx53: ['x86', 16, 32, 320, 29.49],
};

/** From public price lists, for use without credentials. Whoever has a token should ask the API instead. */
export const SERVER_TYPES: readonly ServerType[] = Object.entries(ROWS).map(
  ([name, [architecture, cores, memoryGb, diskGb, listPrice]]) => ({
    name,
    architecture,
    cores,
    memoryGb,
    diskGb,
    listPrice,
  }),
);

/** Ignores letter case, as Hetzner's API does. */
export function findServerType(name: string, types: readonly ServerType[] = SERVER_TYPES): ServerType | undefined {
  const wanted = name.toLowerCase();
  return types.find((type) => type.name === wanted);
}

/** `cax21,cax31`. An empty name is kept, and so is refused as an unknown type. */
export function parseTypeList(text: string): string[] {
  return [...new Set(text.split(',').map((name) => name.trim().toLowerCase()))];
}

/** The catalog keeps the types that left the price list, because servers still run on them. */
export function withdrawalOf(name: string): 'everywhere' | 'outside-america' | undefined {
  // Two generations that went before any in the catalog.
  if (/^(cx[1-5]1|ccx[1-6][12])$/i.test(name)) return 'everywhere';
  const type = findServerType(name);
  if (!type || type.listPrice !== undefined) return undefined;
  return type.name.startsWith('cpx') ? 'outside-america' : 'everywhere';
}

/** A server as it is now. After a resize that kept the disk, `diskGb` is less than its type's. */
interface ServerShape {
  /** For the command in a remedy, which says NODE without it. */
  readonly name?: string;
  readonly architecture?: string;
  readonly diskGb?: number;
}

interface Obstacle extends Concern {
  readonly rule: 'architecture' | 'disk-too-small';
}

/** Why Hetzner would refuse this change, which it says only once the server is off. Empty if it is possible. */
export function typeChangeObstacles(
  server: ServerShape,
  target: ServerType,
  types: readonly ServerType[] = SERVER_TYPES,
): Obstacle[] {
  const obstacles: Pick<Obstacle, 'rule' | 'message'>[] = [];
  if (!sameArchitecture(server, target)) {
    obstacles.push({
      rule: 'architecture',
      message: `${target.name} is ${target.architecture} and the server is ${String(server.architecture)}; Hetzner cannot change a server's architecture`,
    });
  }
  if (!diskFits(server, target)) {
    obstacles.push({
      rule: 'disk-too-small',
      message: `the server's disk is ${String(server.diskGb)} GB and ${target.name} has ${target.diskGb} GB; a disk never shrinks`,
    });
  }
  const possible = possibleTypes(server, types).map(({ name }) => name);
  const replace = `k3s-rescale replace ${server.name ?? 'NODE'} --to ${target.name} --accept delete-server`;
  const remedy =
    possible.length > 0
      ? `Choose a type that this server can take (${possible.join(', ')}), or move to a new server: ${replace}`
      : `Move to a new server: ${replace}`;
  return obstacles.map((obstacle) => ({ ...obstacle, severity: 'refusal', remedy }));
}

export function possibleTypes(server: ServerShape, types: readonly ServerType[] = SERVER_TYPES): ServerType[] {
  return types.filter((type) => sameArchitecture(server, type) && diskFits(server, type));
}

export function isDownsize(from: ServerType, to: ServerType): boolean {
  return to.cores < from.cores || to.memoryGb < from.memoryGb;
}

function sameArchitecture({ architecture }: ServerShape, target: ServerType): boolean {
  return architecture === undefined || architecture === target.architecture;
}

function diskFits({ diskGb }: ServerShape, target: ServerType): boolean {
  return diskGb === undefined || diskGb <= target.diskGb;
}
