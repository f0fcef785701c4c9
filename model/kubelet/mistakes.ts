import { parseQuantity } from '../util/quantity.js';
import { didYouMean } from '../util/suggest.js';
import {
  entriesOf,
  type Entry,
  isDuration,
  isSwitchedOff,
  parseGoDuration,
  parsePercentage,
  RESOURCES,
  SIGNALS,
  valueAt,
  type Values,
} from './values.js';

export interface Mistake {
  /** The kubelet would exit, and k3s with it. Otherwise it would start, but not do what was intended. */
  readonly fatal: boolean;
  /** Continues a sentence that starts with the key's name, and ends with a valid example. */
  readonly message: string;
}

type Given = Omit<Entry, 'source'>;

/** Less than this is a size whose unit was left out or mistyped. */
const SMALLEST_SIZE = 1_000_000;

/** What is wrong with one key or its value, if anything. */
export function mistakeIn(entry: Given): Mistake | undefined {
  const { setting, key, value } = entry;
  const allowed: readonly string[] = isReservation(entry) ? [...RESOURCES, 'pid'] : SIGNALS;
  const isPlain = setting === 'evictionMaxPodGracePeriod' || setting === 'evictionPressureTransitionPeriod';
  if (!isPlain && !allowed.includes(key)) {
    const kind = isReservation(entry) ? 'a resource that can be reserved' : 'an eviction signal';
    return { fatal: true, message: `is not ${kind}.${didYouMean(key, allowed)} Allowed: ${allowed.join(', ')}.` };
  }
  const refused = whyRefused(entry);
  const problem = refused ?? whyUnmeant(entry);
  if (problem === undefined) return undefined;
  return {
    fatal: refused !== undefined,
    message: `${JSON.stringify(value)} ${problem}. Write it like ${exampleFor(entry)}.`,
  };
}

/** The soft thresholds that would stop the kubelet because they lack a grace period. */
export function softWithoutGrace(values: Values): Entry[] {
  return entriesOf(values, 'evictionSoft').filter(
    ({ key, value }) => !isSwitchedOff(value) && valueAt(values, 'evictionSoftGracePeriod', key) === undefined,
  );
}

export function exampleFor(entry: Omit<Given, 'value'>): string {
  const { setting, key } = entry;
  if (setting === 'evictionMaxPodGracePeriod') return '60';
  if (isDuration(setting)) return '2m';
  if (key === 'cpu') return '100m';
  const amount = !isSize(key) ? '1000' : /memory/i.test(key) ? '300Mi' : '2Gi';
  return isReservation(entry) ? amount : `${amount} or 10%`;
}

function whyRefused(entry: Given): string | undefined {
  const { setting, value } = entry;
  if (setting === 'evictionMaxPodGracePeriod') {
    return /^[+-]?\d+$/.test(value) && Math.abs(Number(value)) < 2 ** 31 ? undefined : 'is not a number of seconds';
  }
  if (isDuration(setting)) {
    const seconds = parseGoDuration(value);
    if (seconds === undefined) return /^[\d.]+$/.test(value) ? 'has no unit' : 'is not a duration';
    return seconds < 0 && setting === 'evictionSoftGracePeriod' ? 'is negative' : undefined;
  }
  const isReclaim = setting === 'evictionMinimumReclaim';
  if (value.endsWith('%') && !isReservation(entry)) {
    const share = parsePercentage(value);
    if (share === undefined) return 'is not a percentage';
    if (isReclaim) return share > 0 ? undefined : 'must be more than 0%';
    return share >= 0 && share <= 1 ? undefined : 'is not from 0% to 100%';
  }
  const amount = parseQuantity(value);
  if (amount === undefined) return 'is not a Kubernetes quantity';
  if (amount < 0) return 'is negative';
  return amount === 0 && !isReclaim && !isReservation(entry) ? 'must be more than 0' : undefined;
}

function whyUnmeant({ setting, key, value }: Given): string | undefined {
  if (isDuration(setting) || setting === 'evictionMaxPodGracePeriod') {
    return value.startsWith('-') ? 'is negative' : undefined;
  }
  const amount = parseQuantity(value);
  if (amount === undefined || amount === 0) return undefined;
  if (key === 'cpu') return amount >= 64 ? `means ${amount} whole cores` : undefined;
  if (!isSize(key) || amount >= SMALLEST_SIZE) return undefined;
  return /\d$/.test(value) ? `has no unit, so it means ${amount} bytes` : `means ${amount} bytes`;
}

function isReservation({ setting }: Pick<Entry, 'setting'>): boolean {
  return setting === 'kubeReserved' || setting === 'systemReserved';
}

function isSize(key: string): boolean {
  return !/^(cpu|pid)|inodes/.test(key);
}
