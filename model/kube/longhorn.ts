import type { Concern } from '../consent/concern.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import type { LonghornVolume } from './addons.js';
import { isReady, type Pod } from './objects.js';
import type { ClusterView } from './view.js';

const DEFAULT_POLICY = 'block-if-contains-last-replica';

export function isInstanceManager(pod: Pod): boolean {
  return pod.metadata.labels['longhorn.io/component'] === 'instance-manager';
}

/** `pvc-1234 (shop/data)`. */
export function longhornName({ metadata, status: { kubernetesStatus: claim } }: LonghornVolume): string {
  return claim.pvcName ? `${metadata.name} (${claim.namespace}/${claim.pvcName})` : metadata.name;
}

/** What is wrong with a volume, if anything. Nothing is known of a detached volume, and that is normal. */
export function longhornFault({ status: { state, robustness } }: LonghornVolume): string | undefined {
  if (robustness === 'faulted' || (state === 'attached' && robustness !== 'healthy')) return robustness || 'unknown';
  return state === 'attaching' ? state : undefined;
}

/** Volumes whose last healthy replica is on the node. What becomes of the drain is up to `node-drain-policy`. */
export function longhornConcerns(view: ClusterView, nodeName: string): Concern[] {
  const otherNodes = new Set(
    view.nodes
      .filter(isReady)
      .map((node) => node.metadata.name)
      .filter((name) => name !== nodeName),
  );
  const healthy = view.longhornReplicas.map(({ spec }) => spec).filter((spec) => spec.healthyAt && !spec.failedAt);
  const replicasOf = groupBy(healthy, (replica) => replica.volumeName);
  const last = view.longhornVolumes.filter((volume) => {
    const nodes = replicasOf.get(volume.metadata.name)?.map((replica) => replica.nodeID) ?? [];
    return nodes.includes(nodeName) && !nodes.some((name) => otherNodes.has(name));
  });
  if (last.length === 0) return [];

  const setting = view.longhornSettings.find(({ metadata }) => metadata.name === 'node-drain-policy')?.value ?? '';
  const policy = setting || DEFAULT_POLICY;
  const rule = 'longhorn-last-replica';
  const fact = `${nodeName} holds the last healthy replica of Longhorn volume ${listed(last.map(longhornName))}`;
  if (policy.startsWith('block-for-eviction')) {
    return [
      { rule, severity: 'warning', message: `${fact}; the drain waits while Longhorn copies it to another node.` },
    ];
  }
  // A replica stops when its volume is detached, and the drain detaches only the volumes of this node's pods.
  const stops = last.every(({ status }) => status.state !== 'attached' || status.currentNodeID === nodeName);
  if (policy === 'always-allow' || (policy === 'allow-if-replica-is-stopped' && stops)) {
    return [{ rule, severity: 'warning', message: `${fact}, which is out of service until the node returns.` }];
  }
  const remedy = 'Give the volume a second replica on another node, and wait until it is healthy.';
  return [
    {
      rule,
      severity: 'refusal',
      message: `${fact}, and node-drain-policy ${policy} blocks the drain for good.`,
      remedy,
    },
  ];
}
