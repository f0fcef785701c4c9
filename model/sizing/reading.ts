import type { StatsSummary } from '../kube/objects.js';

/** What a whole node uses now, k3s and the operating system included. A kubelet that has just started leaves figures out. */
export interface Reading {
  readonly cores: number | undefined;
  /** The working set, by which the kubelet evicts. */
  readonly memoryBytes: number | undefined;
  /** The filesystem under the kubelet. */
  readonly disk: { readonly usedBytes: number; readonly capacityBytes: number } | undefined;
}

export function readingOf({ node: { cpu, memory, fs } }: StatsSummary): Reading {
  const { usedBytes, capacityBytes } = fs ?? {};
  return {
    cores: coresIn(cpu),
    // A running node never uses zero, so zero means that it was not measured.
    memoryBytes: memory?.workingSetBytes === 0 ? undefined : memory?.workingSetBytes,
    disk: usedBytes !== undefined && capacityBytes ? { usedBytes, capacityBytes } : undefined,
  };
}

export function coresIn(cpu: StatsSummary['node']['cpu']): number | undefined {
  return cpu?.usageNanoCores === undefined ? undefined : cpu.usageNanoCores / 1e9;
}
