import { parseQuantity } from '../util/quantity.js';

/**
 * The settings that we manage, by their names in `KubeletConfiguration`. A map setting also has its key-value
 * separator.
 */
export const SETTINGS = {
  kubeReserved: { flag: 'kube-reserved', separator: '=' },
  systemReserved: { flag: 'system-reserved', separator: '=' },
  evictionHard: { flag: 'eviction-hard', separator: '<' },
  evictionSoft: { flag: 'eviction-soft', separator: '<' },
  evictionSoftGracePeriod: { flag: 'eviction-soft-grace-period', separator: '=' },
  evictionMinimumReclaim: { flag: 'eviction-minimum-reclaim', separator: '=' },
  evictionMaxPodGracePeriod: { flag: 'eviction-max-pod-grace-period', separator: undefined },
  evictionPressureTransitionPeriod: { flag: 'eviction-pressure-transition-period', separator: undefined },
} as const;

export type Setting = keyof typeof SETTINGS;

export const SETTING_NAMES = Object.keys(SETTINGS) as Setting[];
export const RESERVATIONS = ['kubeReserved', 'systemReserved'] as const;
export const RESOURCES = ['cpu', 'memory', 'ephemeral-storage'] as const;
export const SIGNALS = [
  'memory.available',
  'allocatableMemory.available',
  'nodefs.available',
  'nodefs.inodesFree',
  'imagefs.available',
  'imagefs.inodesFree',
  'containerfs.available',
  'containerfs.inodesFree',
  'pid.available',
] as const;

export type Resource = (typeof RESOURCES)[number];
export type Signal = (typeof SIGNALS)[number];

/** One key of a map, or a plain setting, whose `key` is empty. */
export interface Entry {
  readonly setting: Setting;
  readonly key: string;
  readonly value: string;
  /** The file, or whatever else, that gave it. */
  readonly source: string;
}

/** Entries by `idOf`. */
export type Values = ReadonlyMap<string, Entry>;

/** `kubeReserved.cpu`, or `evictionMaxPodGracePeriod`. */
export function idOf({ setting, key }: Pick<Entry, 'setting' | 'key'>): string {
  return key === '' ? setting : `${setting}.${key}`;
}

/** Of entries with the same id, the last counts. */
export function valuesOf(entries: Iterable<Entry>): Values {
  return new Map([...entries].map((entry) => [idOf(entry), entry]));
}

export function valueAt(values: Values, setting: Setting, key = ''): string | undefined {
  return values.get(idOf({ setting, key }))?.value;
}

export function entriesOf(values: Values, setting: Setting): Entry[] {
  return [...values.values()].filter((entry) => entry.setting === setting);
}

/** Our settings in anything shaped like a `KubeletConfiguration`: a `kubelet:` section, a file, or `configz`. */
export function entriesIn(configuration: Readonly<Partial<Record<Setting, unknown>>>, source: string): Entry[] {
  return SETTING_NAMES.flatMap((setting) => {
    const given = configuration[setting];
    const pairs: [string, unknown][] = typeof given === 'object' ? Object.entries(given ?? {}) : [['', given]];
    return pairs.flatMap(([key, value]) =>
      typeof value === 'string' || typeof value === 'number' ? [{ setting, key, value: String(value), source }] : [],
    );
  });
}

/** Whether two values mean the same, as `1Gi` and `1024Mi` do, or `2m` and `2m0s`. */
export function isSame(setting: Setting, a: string | undefined, b: string | undefined): boolean {
  if (a === b) return true;
  if (a === undefined || b === undefined || a.endsWith('%') !== b.endsWith('%')) return false;
  const read = isDuration(setting) ? parseGoDuration : a.endsWith('%') ? parsePercentage : parseQuantity;
  return read(a) !== undefined && read(a) === read(b);
}

export function isDuration(setting: Setting): boolean {
  return setting === 'evictionSoftGracePeriod' || setting === 'evictionPressureTransitionPeriod';
}

/** The kubelet takes exactly these two spellings to mean that there is no threshold. */
export function isSwitchedOff(threshold: string): boolean {
  return threshold === '0%' || threshold === '100%';
}

/** `10%` as a share of one. The kubelet holds it in 32 bits, which shows in allocatable's last digits. */
export function parsePercentage(text: string): number | undefined {
  const digits = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)%+$/.exec(text)?.[1];
  return digits === undefined ? undefined : Math.fround(Math.fround(Number(digits)) / 100);
}

const SECONDS: Readonly<Record<string, number>> = { ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy;

/** In seconds. Go takes more spellings than our own timeouts do. */
export function parseGoDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  if (unsigned === '' || unsigned.replace(DURATION_PART, '') !== '') return undefined;
  const parts = [...unsigned.matchAll(DURATION_PART)];
  const seconds = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (SECONDS[unit] ?? 0), 0);
  return Number((text.startsWith('-') ? -seconds : seconds).toFixed(9));
}
