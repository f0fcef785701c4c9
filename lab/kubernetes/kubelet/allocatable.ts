import { z } from 'zod';
import { formatBytes, formatMillicores, parseQuantity } from '../api/quantity.js';

export interface Capacity {
  readonly cores: number;
  readonly memoryKiB: number;
  readonly storageBytes: number;
}

const map = z.record(z.string(), z.coerce.string()).default({});
const settings = z.object({
  kubeReserved: map,
  systemReserved: map,
  evictionHard: map,
  maxPods: z.coerce.number().default(110),
});

type Resources = Record<'cpu' | 'memory' | 'ephemeral-storage' | 'pods', string>;

/** The two resource lists of a Node's status, for a kubelet with these settings. */
export function nodeResources(
  { cores, memoryKiB, storageBytes }: Capacity,
  kubeletConfig: Readonly<Record<string, unknown>>,
): { capacity: Resources; allocatable: Resources } {
  const { kubeReserved, systemReserved, evictionHard, maxPods } = settings.parse(kubeletConfig);
  const reserved = (resource: string, scale: number): number =>
    scaled(kubeReserved[resource], scale) + scaled(systemReserved[resource], scale);
  const bytesLeft = (total: number, resource: string, signal: string): string =>
    formatBytes(Math.max(0, total - reserved(resource, 1) - thresholdBytes(evictionHard[signal], total)));

  const pods = String(maxPods);
  return {
    capacity: {
      cpu: String(cores),
      memory: formatBytes(memoryKiB * 1024),
      'ephemeral-storage': formatBytes(storageBytes),
      pods,
    },
    allocatable: {
      cpu: formatMillicores(Math.max(0, Math.ceil(cores * 1000 - reserved('cpu', 1000)))),
      memory: bytesLeft(memoryKiB * 1024, 'memory', 'memory.available'),
      'ephemeral-storage': bytesLeft(storageBytes, 'ephemeral-storage', 'nodefs.available'),
      pods,
    },
  };
}

/** The kubelet holds a percentage in 32 bits, and takes exactly "100%" to mean no threshold. */
function thresholdBytes(threshold: string | undefined, total: number): number {
  if (!threshold?.endsWith('%')) return scaled(threshold, 1);
  if (threshold === '100%') return 0;
  return Math.trunc(total * Math.fround(Math.fround(Number(threshold.slice(0, -1))) / 100));
}

/** A kubelet does not round: `0.1Gi` leaves a fraction of a byte in allocatable. */
function scaled(quantity: string | undefined, scale: number): number {
  return Math.round(parseQuantity(quantity ?? '0') * scale * 1000) / 1000;
}
