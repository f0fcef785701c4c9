import { formatBytes, parseQuantity } from '../util/quantity.js';
import { isSwitchedOff, parsePercentage, type Resource, RESOURCES, valueAt, type Values } from './values.js';

/** cpu in thousandths of a core, the others in bytes. */
export type Figures = Readonly<Record<Resource, number>>;

type ResourceList = Readonly<Record<string, string>>;

const THRESHOLDS: Partial<Record<Resource, string>> = {
  memory: 'memory.available',
  'ephemeral-storage': 'nodefs.available',
};

/** What the kubelet will report for a Node's `status.capacity`. */
export function allocatableFor(capacity: ResourceList, values: Values): Figures {
  const total = figuresIn(capacity);
  const withheld = withheldBy(total, values);
  const hugePages = Object.entries(capacity)
    .filter(([name]) => name.startsWith('hugepages-'))
    .reduce((sum, [, size]) => sum + (parseQuantity(size) ?? 0), 0);
  const left = eachResource((name) => Math.max(0, total[name] - withheld[name] - (name === 'memory' ? hugePages : 0)));
  // The API server rounds a quantity up to a thousandth.
  return { ...left, cpu: Math.ceil(Number(left.cpu.toFixed(6))) };
}

/** Both reservations and the hard threshold. Soft thresholds, imagefs and reclaim play no part. */
export function withheldBy(total: Figures, values: Values): Figures {
  return eachResource((name) => {
    const signal = THRESHOLDS[name];
    return (
      amountOf(name, valueAt(values, 'kubeReserved', name)) +
      amountOf(name, valueAt(values, 'systemReserved', name)) +
      thresholdOf(signal && valueAt(values, 'evictionHard', signal), total[name])
    );
  });
}

/** A threshold in the unit of `total`; 0 where there is none. */
export function thresholdOf(threshold: string | undefined, total: number): number {
  if (threshold === undefined || isSwitchedOff(threshold)) return 0;
  const share = parsePercentage(threshold);
  return share === undefined ? (parseQuantity(threshold) ?? 0) : Math.trunc(total * share);
}

export function figuresIn(resources: ResourceList): Figures {
  return eachResource((name) => amountOf(name, resources[name]));
}

/** `0.1Gi` is not a whole number of bytes, and the fraction does not survive floating point. */
export function differingResources(a: Figures, b: Figures): Resource[] {
  return RESOURCES.filter((name) => Math.abs(a[name] - b[name]) >= 0.01);
}

/** Memory is always in Mi, as reservations are: in GiB, a few hundred of them would be lost in the rounding. */
export function formatFigure(name: Resource, amount: number): string {
  if (name === 'cpu') return `${amount}m`;
  return name === 'memory' ? `${Math.round(amount / 2 ** 20)}Mi` : formatBytes(amount);
}

function amountOf(name: Resource, quantity = '0'): number {
  const amount = parseQuantity(quantity) ?? 0;
  return name === 'cpu' ? Math.round(amount * 1e9) / 1e6 : amount;
}

function eachResource(figure: (name: Resource) => number): Figures {
  return { cpu: figure('cpu'), memory: figure('memory'), 'ephemeral-storage': figure('ephemeral-storage') };
}
