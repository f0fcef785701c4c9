export interface Location {
  readonly id: number;
  readonly name: string;
  readonly country: string;
  readonly city: string;
  readonly latitude: number;
  readonly longitude: number;
  readonly network_zone: string;
}

export interface ServerType {
  readonly id: number;
  readonly name: string;
  readonly architecture: 'arm' | 'x86';
  readonly cores: number;
  readonly memoryGb: number;
  readonly diskGb: number;
  readonly monthlyNetEur: number;
  readonly offeredIn: readonly string[];
  /** Where it is deprecated and past its last day. */
  readonly retiredIn: readonly string[];
}

export interface Image {
  readonly id: number;
  readonly name: string;
  readonly architecture: 'arm' | 'x86';
}

export const RETIREMENT = { announced: '2025-10-16T06:00:00Z', unavailable_after: '2026-01-01T00:00:00Z' };

// prettier-ignore
export const LOCATIONS: readonly Location[] = [
  { id: 1, name: 'fsn1', country: 'DE', city: 'Falkenstein', latitude: 50.48, longitude: 12.37, network_zone: 'eu-central' },
  { id: 2, name: 'nbg1', country: 'DE', city: 'Nuremberg', latitude: 49.45, longitude: 11.08, network_zone: 'eu-central' },
  { id: 3, name: 'hel1', country: 'FI', city: 'Helsinki', latitude: 60.17, longitude: 24.94, network_zone: 'eu-central' },
  { id: 4, name: 'ash', country: 'US', city: 'Ashburn, VA', latitude: 39.05, longitude: -77.49, network_zone: 'us-east' },
  { id: 5, name: 'hil', country: 'US', city: 'Hillsboro, OR', latitude: 45.54, longitude: -122.95, network_zone: 'us-west' },
  { id: 6, name: 'sin', country: 'SG', city: 'Singapore', latitude: 1.28, longitude: 103.83, network_zone: 'ap-southeast' },
];

const EUROPE = ['fsn1', 'nbg1', 'hel1'];
const AMERICA = ['ash', 'hil'];
const EUROPE_AND_ASIA = [...EUROPE, 'sin'];
const EVERYWHERE = [...EUROPE_AND_ASIA, ...AMERICA];

type Row = [
  id: number,
  name: string,
  cores: number,
  memoryGb: number,
  diskGb: number,
  monthlyNetEur: number,
  offeredIn: string[],
  retiredIn?: string[],
];

// European list prices of June 2026, used for every location. Those of retired types are approximate.
const ROWS: Row[] = [
  [45, 'cax11', 2, 4, 40, 5.99, EUROPE],
  [93, 'cax21', 4, 8, 80, 10.49, EUROPE],
  [94, 'cax31', 8, 16, 160, 20.99, EUROPE],
  [95, 'cax41', 16, 32, 320, 40.99, EUROPE],
  [96, 'ccx13', 2, 8, 80, 42.99, EVERYWHERE],
  [97, 'ccx23', 4, 16, 160, 85.99, EVERYWHERE],
  [98, 'ccx33', 8, 32, 240, 138.49, EVERYWHERE],
  [99, 'ccx43', 16, 64, 360, 275.99, EVERYWHERE],
  [100, 'ccx53', 32, 128, 600, 533.49, EVERYWHERE],
  [101, 'ccx63', 48, 192, 960, 853.49, EVERYWHERE],
  [22, 'cpx11', 2, 2, 40, 4.99, AMERICA, EUROPE_AND_ASIA],
  [108, 'cpx12', 1, 2, 40, 11.49, EUROPE_AND_ASIA],
  [23, 'cpx21', 3, 4, 80, 9.99, AMERICA, EUROPE_AND_ASIA],
  [109, 'cpx22', 2, 4, 80, 19.49, EUROPE_AND_ASIA],
  [24, 'cpx31', 4, 8, 160, 17.99, AMERICA, EUROPE_AND_ASIA],
  [110, 'cpx32', 4, 8, 160, 35.49, EUROPE_AND_ASIA],
  [25, 'cpx41', 8, 16, 240, 33.49, AMERICA, EUROPE_AND_ASIA],
  [111, 'cpx42', 8, 16, 320, 69.49, EUROPE_AND_ASIA],
  [26, 'cpx51', 16, 32, 360, 66.99, AMERICA, EUROPE_AND_ASIA],
  [112, 'cpx52', 12, 24, 480, 100.49, EUROPE_AND_ASIA],
  [113, 'cpx62', 16, 32, 640, 129.99, EUROPE_AND_ASIA],
  [104, 'cx22', 2, 4, 40, 3.79, [], EUROPE],
  [114, 'cx23', 2, 4, 40, 5.49, EUROPE],
  [105, 'cx32', 4, 8, 80, 6.8, [], EUROPE],
  [115, 'cx33', 4, 8, 80, 8.49, EUROPE],
  [106, 'cx42', 8, 16, 160, 16.4, [], EUROPE],
  [116, 'cx43', 8, 16, 160, 15.99, EUROPE],
  [107, 'cx52', 16, 32, 320, 32.4, [], EUROPE],
  [117, 'cx53', 16, 32, 320, 29.49, EUROPE],
];

export const SERVER_TYPES: readonly ServerType[] = ROWS.map(
  ([id, name, cores, memoryGb, diskGb, monthlyNetEur, offeredIn, retiredIn = []]) => ({
    id,
    name,
    architecture: name.startsWith('cax') ? 'arm' : 'x86',
    cores,
    memoryGb,
    diskGb,
    monthlyNetEur,
    offeredIn,
    retiredIn,
  }),
);

/** A server with this label starts with a disk of that many GB, like one that kept its disk through an earlier resize. */
export const DISK_LABEL = 'lab/disk-gb';

export type TypeFigures = Pick<ServerType, 'name' | 'architecture' | 'cores' | 'memoryGb' | 'diskGb'>;

/** The catalogue with these types on sale everywhere, since a copied server may have a type that is retired or new. */
export function typesWith(copied: readonly TypeFigures[]): ServerType[] {
  const added = copied.map((type, index) => ({
    ...{ id: 10_000 + index, monthlyNetEur: 0, ...named(SERVER_TYPES, type.name), ...type },
    ...{ offeredIn: EVERYWHERE, retiredIn: [] },
  }));
  return [...SERVER_TYPES.filter(({ name }) => !named(added, name)), ...added];
}

export const IMAGES: readonly Image[] = ['ubuntu-22.04', 'ubuntu-24.04', 'debian-12', 'debian-13', 'rocky-9'].flatMap(
  (name, index) => [
    { id: 1000 + 2 * index, name, architecture: 'x86' },
    { id: 1001 + 2 * index, name, architecture: 'arm' },
  ],
);

/** Wherever the API takes a name it also takes an id, and it ignores the letter case. */
export function named<T extends { id: number; name: string }>(
  items: readonly T[],
  idOrName: string | number,
): T | undefined {
  const wanted = String(idOrName).toLowerCase();
  return items.find(({ id, name }) => String(id) === wanted || name.toLowerCase() === wanted);
}
