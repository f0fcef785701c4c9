import { timestamp } from '../../timestamp.js';
import { conditionOf, isReady, type Node } from '../api/objects.js';
import { parseQuantity } from '../api/quantity.js';
import { nodeResources } from './allocatable.js';
import type { Profile } from './profile.js';

const CONDITIONS = [
  ['MemoryPressure', 'False', 'KubeletHasSufficientMemory', 'kubelet has sufficient memory available'],
  ['DiskPressure', 'False', 'KubeletHasNoDiskPressure', 'kubelet has no disk pressure'],
  ['PIDPressure', 'False', 'KubeletHasSufficientPID', 'kubelet has sufficient PID available'],
  ['Ready', 'True', 'KubeletReady', 'kubelet is posting ready status'],
] as const;

/** The status of a healthy node. Conditions that do not change keep their times from `current`. */
export function nodeStatus(profile: Profile, current?: Node): object {
  const now = timestamp();
  const conditions = CONDITIONS.map(([type, status, reason, message]) => {
    const before = current && conditionOf(current, type);
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : now;
    return { type, status, reason, message, lastHeartbeatTime: now, lastTransitionTime };
  });
  return {
    ...nodeResources(profile.capacity, profile.kubeletConfig),
    conditions,
    addresses: [
      { type: 'InternalIP', address: profile.internalIp },
      ...(profile.externalIp === undefined ? [] : [{ type: 'ExternalIP', address: profile.externalIp }]),
      { type: 'Hostname', address: profile.name },
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
    nodeInfo: {
      bootID: profile.bootId,
      architecture: profile.architecture,
      operatingSystem: 'linux',
      kubeletVersion: 'v1.34.3+k3s1',
    },
  };
}

/** Pressure conditions are not compared, so one that a test sets stays until k3s restarts. */
export function showsProfile(node: Node, profile: Profile): boolean {
  const { allocatable } = nodeResources(profile.capacity, profile.kubeletConfig);
  return (
    isReady(node) &&
    node.status.nodeInfo?.bootID === profile.bootId &&
    Object.entries(allocatable).every(
      ([resource, amount]) => parseQuantity(node.status.allocatable?.[resource] ?? '-1') === parseQuantity(amount),
    )
  );
}
