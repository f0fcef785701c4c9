// Longhorn. It keeps each volume's replicas on the nodes' own disks, and guards them with budgets of its own.
import { z } from 'zod';
import { about, type Concern } from '../consent/concern.js';
import { setEntry } from '../kube/baseline.js';
import { customResource } from '../kube/custom-resource.js';
import { isReady, metadataSchema as metadata, type Pod } from '../kube/objects.js';
import { type ClusterView, objectsOf } from '../kube/view.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import type { Addon, Drain, Watched } from './addon.js';

const text = z.string().default('');

const volumeSchema = z.object({
  metadata,
  status: z
    .object({
      state: text,
      robustness: text,
      currentNodeID: text,
      kubernetesStatus: z.object({ namespace: text, pvcName: text }).prefault({}),
    })
    .prefault({}),
});

const replicaSchema = z.object({
  metadata,
  spec: z.object({ volumeName: text, nodeID: text, healthyAt: text, failedAt: text }),
});

const settingSchema = z.object({ metadata, value: text });

const API_VERSION = 'longhorn.io/v1beta2';
export const VOLUMES = customResource(API_VERSION, 'volumes', volumeSchema);
export const REPLICAS = customResource(API_VERSION, 'replicas', replicaSchema);
export const SETTINGS = customResource(API_VERSION, 'settings', settingSchema);

export const longhorn: Addon = {
  resources: [VOLUMES, REPLICAS, SETTINGS],
  drainConcerns,
  initialConcerns,
  liftsBudget: (_budget, evicted) => evicted.every(isInstanceManager),
  servesOnlyItsNode: isInstanceManager,
  watch: (view) => objectsOf(view, VOLUMES).map(watchVolume),
};

type LonghornVolume = z.output<typeof volumeSchema>;

const DEFAULT_POLICY = 'block-if-contains-last-replica';

function isInstanceManager(pod: Pod): boolean {
  return pod.metadata.labels['longhorn.io/component'] === 'instance-manager';
}

/** `pvc-1234 (shop/data)`. */
function volumeName({ metadata, status: { kubernetesStatus: claim } }: LonghornVolume): string {
  return claim.pvcName ? `${metadata.name} (${claim.namespace}/${claim.pvcName})` : metadata.name;
}

/** What is wrong with a volume, if anything. Nothing is known of a detached volume, and that is normal. */
function faultOf({ status: { state, robustness } }: LonghornVolume): string | undefined {
  if (robustness === 'faulted' || (state === 'attached' && robustness !== 'healthy')) return robustness || 'unknown';
  return state === 'attaching' ? state : undefined;
}

/** Volumes whose last healthy replica is on the node. What becomes of the drain is up to `node-drain-policy`. */
function drainConcerns(view: ClusterView, { nodeName }: Drain): Concern[] {
  const otherNodes = new Set(
    view.nodes
      .filter(isReady)
      .map((node) => node.metadata.name)
      .filter((name) => name !== nodeName),
  );
  const healthy = objectsOf(view, REPLICAS)
    .map(({ spec }) => spec)
    .filter((spec) => spec.healthyAt && !spec.failedAt);
  const replicasOf = groupBy(healthy, (replica) => replica.volumeName);
  const last = objectsOf(view, VOLUMES).filter((volume) => {
    const nodes = replicasOf.get(volume.metadata.name)?.map((replica) => replica.nodeID) ?? [];
    return nodes.includes(nodeName) && !nodes.some((name) => otherNodes.has(name));
  });
  if (last.length === 0) return [];

  const setting = objectsOf(view, SETTINGS).find(({ metadata }) => metadata.name === 'node-drain-policy')?.value ?? '';
  const policy = setting || DEFAULT_POLICY;
  const rule = 'longhorn-last-replica';
  const fact = `${nodeName} holds the last healthy replica of Longhorn volume ${listed(last.map(volumeName))}`;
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

function initialConcerns(view: ClusterView): Concern[] {
  const degraded = objectsOf(view, VOLUMES).filter(faultOf).map(volumeName);
  return about(degraded, 'longhorn-degraded', 'warning', 'Longhorn volumes that are already not healthy');
}

/** Format 1 of the marker has a key of its own for these faults, and older releases look for them there. */
function watchVolume(volume: LonghornVolume): Watched {
  const { name } = volume.metadata;
  const fault = faultOf(volume);
  return {
    object: volume,
    record: (baseline) => setEntry(baseline.longhorn, name, fault),
    problems(baseline) {
      const before = baseline.longhorn[name];
      const excused = fault === before || before === 'faulted';
      return fault === undefined || excused ? [] : [`Longhorn volume ${volumeName(volume)} is ${fault}`];
    },
  };
}
