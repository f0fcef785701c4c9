import { isFinished, type Pod, type StatsSummary } from '../kube/objects.js';
import { totalRequestsOf } from '../kube/requests.js';
import type { Figures } from './allocatable.js';
import { RESOURCES } from './values.js';

/** What runs on a node. A figure that its kubelet has not measured yet is absent. */
export interface Load {
  readonly requested: Figures;
  /** The working set of the whole node. */
  readonly memoryInUse: number | undefined;
  readonly diskFree: number | undefined;
}

export function loadOf(pods: readonly Pod[], stats: StatsSummary | undefined): Load {
  const sum = totalRequestsOf(pods.filter((pod) => !isFinished(pod)));
  const [cpu = 0, memory = 0, storage = 0] = RESOURCES.map((name) => sum.get(name));
  return {
    requested: { cpu, memory, 'ephemeral-storage': storage },
    memoryInUse: stats?.node.memory?.workingSetBytes,
    diskFree: stats?.node.fs?.availableBytes,
  };
}
