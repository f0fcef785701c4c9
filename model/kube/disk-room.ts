import { formatBytes } from '../util/quantity.js';
import type { StatsSummary } from './objects.js';

/** Below this share of free disk, k3s's kubelet evicts pods. */
const EVICTION_SHARE = 0.05;
/** For the images of the pods that arrive. Kept small: a disk that is filling up is often why a node is being resized. */
const HEADROOM_BYTES = 1024 ** 3;

/** Of the nodes that are to take a drained node's pods, those whose disk has no room for them. */
export function diskRoomProblems(summaries: readonly StatsSummary[]): string[] {
  return summaries.flatMap(({ node: { nodeName, fs } }) => {
    const { availableBytes, capacityBytes } = fs ?? {};
    if (availableBytes === undefined || !capacityBytes) return [`${nodeName} has not reported its free disk yet`];
    const needed = capacityBytes * EVICTION_SHARE + HEADROOM_BYTES;
    if (availableBytes >= needed) return [];
    return [
      `${nodeName} has ${formatBytes(availableBytes)} of disk free, and needs ${formatBytes(needed)} to take more pods without evicting any`,
    ];
  });
}
