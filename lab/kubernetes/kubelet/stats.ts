import { timestamp } from '../../timestamp.js';
import type { Pod } from '../api/objects.js';
import { parseQuantity } from '../api/quantity.js';
import type { Profile } from './profile.js';

const MIB = 1024 ** 2;
/** Four fifths of what a 4 GB server has. It stays the same after a resize. */
const USUAL_MEMORY_USE = 3060 * MIB;
const SYSTEM_MEMORY_USE = 500 * MIB;
/** As the lab's Hetzner metrics have it. */
const CORES_IN_USE = 0.4;
const CORES_OF_A_POD = 0.002;
const SMALLEST_POD = 8 * MIB;
const DISK_USE = 9 * 1024 * MIB;

/** The body of the kubelet's `/stats/summary`, for the pods that run. */
export function statsSummary({ name, capacity }: Profile, pods: readonly Pod[]): object {
  const time = timestamp();
  const memory = (bytes: number): object => ({ time, workingSetBytes: bytes, usageBytes: bytes });
  const cpu = (cores: number): object => ({ time, usageNanoCores: cores * 1e9 });
  const memoryBytes = capacity.memoryKiB * 1024;
  const podsUse = pods.reduce((sum, pod) => sum + memoryUse(pod), 0);
  const usual = Math.min(USUAL_MEMORY_USE, Math.round(memoryBytes * 0.8));
  const nodeUse = Math.min(memoryBytes, Math.max(usual, podsUse + SYSTEM_MEMORY_USE));
  const usedBytes = Math.min(DISK_USE, Math.round(capacity.storageBytes / 2));
  const fs = {
    time,
    capacityBytes: capacity.storageBytes,
    usedBytes,
    availableBytes: capacity.storageBytes - usedBytes,
  };
  return {
    node: {
      nodeName: name,
      cpu: cpu(CORES_IN_USE),
      systemContainers: [{ name: 'pods', memory: memory(podsUse) }],
      memory: { ...memory(nodeUse), availableBytes: memoryBytes - nodeUse },
      fs,
      runtime: { imageFs: fs },
    },
    pods: pods.map((pod) => ({
      podRef: { name: pod.metadata.name, namespace: pod.metadata.namespace, uid: pod.metadata.uid },
      cpu: cpu(CORES_OF_A_POD),
      memory: memory(memoryUse(pod)),
    })),
  };
}

/** A pod uses what it has requested. */
function memoryUse(pod: Pod): number {
  const requests = pod.spec.containers.map(({ resources }) => parseQuantity(resources?.requests?.memory ?? '0'));
  return Math.max(
    SMALLEST_POD,
    requests.reduce((sum, bytes) => sum + bytes, 0),
  );
}
