// Which restarts of a container a reboot accounts for.
import { MINUTE } from '../util/duration.js';
import { conditionOf, nameOf, type Pod, roleOf } from './objects.js';
import { type ClusterView, perView } from './view.js';

/** How long after a boot a container may still fail for want of the network or the API. */
const AFTER_BOOT_MS = MINUTE;

/** The runtime's reason for a container that it found dead when it started. */
export const DIED_WITH_ITS_NODE = 'Unknown';

/**
 * When the last reboot that affected this pod ended: its own node's, or a control plane's, which makes controllers lose
 * their leases.
 */
export function calmSince({ spec }: Pod, view: ClusterView): number {
  const { byNode, ofControlPlanes } = bootTimes(view);
  return Math.max(ofControlPlanes, byNode.get(spec.nodeName ?? '') ?? 0) + AFTER_BOOT_MS;
}

/**
 * While the only API server is down, nothing marks its Node as not Ready. Then only its containers show that it
 * rebooted.
 */
const bootTimes = perView((view) => {
  const byNode = new Map<string, number>();
  const note = (node = '', time = ''): void => {
    if (Date.parse(time) > (byNode.get(node) ?? 0)) byNode.set(node, Date.parse(time));
  };
  for (const node of view.nodes) note(nameOf(node), conditionOf(node, 'Ready')?.lastTransitionTime);
  for (const pod of view.pods) {
    for (const { lastState } of containersOf(pod)) {
      if (lastState.terminated?.reason === DIED_WITH_ITS_NODE) note(pod.spec.nodeName, lastState.terminated.finishedAt);
    }
  }
  const controlPlanes = view.nodes.filter((node) => roleOf(node) !== 'worker');
  return { byNode, ofControlPlanes: Math.max(0, ...controlPlanes.map((node) => byNode.get(nameOf(node)) ?? 0)) };
});

export function containersOf({ status }: Pod): Pod['status']['containerStatuses'] {
  return [...status.containerStatuses, ...status.initContainerStatuses];
}
