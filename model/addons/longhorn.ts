// Longhorn. It keeps each volume's replicas on the nodes' own disks, and guards them with budgets of its own.
import { z } from 'zod';
import { about, type Concern, refusal } from '../consent/concern.js';
import { setEntry } from '../kube/baseline.js';
import { customResource } from '../kube/custom-resource.js';
import { type Budget, claimsOf, isReady, metadataSchema as metadata, type Pod } from '../kube/objects.js';
import { type ClusterView, objectsOf } from '../kube/view.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import type { Addon, Drain, Watched } from './addon.js';

const text = z.string().default('');

const volumeSchema = z.object({
  metadata,
  spec: z.object({ nodeID: text, replicaSoftAntiAffinity: text }).optional(),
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

const nodeSchema = z.object({
  metadata,
  spec: z.object({ allowScheduling: z.boolean().default(false), evictionRequested: z.boolean().default(false) }),
});

/** Read only when a node leaves, so that a resize needs no permission for it. */
export const STORAGE_NODES = customResource(API_VERSION, 'nodes', nodeSchema);
export type StorageNode = z.output<typeof nodeSchema>;

export const longhorn: Addon = {
  resources: [VOLUMES, REPLICAS, SETTINGS],
  drainConcerns: (view, drain) => [...replicaConcerns(view, drain), ...staysAttached(view, drain)],
  initialConcerns,
  liftsBudget: (budget, evicted) => evicted.every(isInstanceManager) || isSidecarBudget(budget, evicted),
  servesOnlyItsNode: (pod) => isInstanceManager(pod) || pod.metadata.labels[COMPONENT] === 'backing-image-manager',
  watch: (view) => objectsOf(view, VOLUMES).map(watchVolume),
  replicaSets: (view) =>
    [...groupBy(objectsOf(view, REPLICAS), ({ spec }) => spec.volumeName).values()].map((replicas) =>
      replicas.map(({ spec }) => spec.nodeID),
    ),
};

type LonghornVolume = z.output<typeof volumeSchema>;

const COMPONENT = 'longhorn.io/component';
const DEFAULT_POLICY = 'block-if-contains-last-replica';

function isInstanceManager(pod: Pod): boolean {
  return pod.metadata.labels[COMPONENT] === 'instance-manager';
}

/** Longhorn deletes these two once every volume is detached. They have no owner and no label. */
function isSidecarBudget({ metadata: { name, namespace } }: Budget, pods: readonly Pod[]): boolean {
  const isLonghorns = [namespace, pods[0]?.spec.serviceAccountName].some((sign) => sign?.includes('longhorn'));
  return isLonghorns && ['csi-attacher', 'csi-provisioner'].includes(name);
}

function settingOf(view: ClusterView, name: string): string {
  return objectsOf(view, SETTINGS).find(({ metadata }) => metadata.name === name)?.value ?? '';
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

/** `node-drain-policy` decides how the replicas on the node affect its drain. */
function replicaConcerns(view: ClusterView, { nodeName }: Drain): Concern[] {
  const policy = settingOf(view, 'node-drain-policy') || DEFAULT_POLICY;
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
  const nodesOf = (volume: LonghornVolume): string[] =>
    replicasOf.get(volume.metadata.name)?.map((replica) => replica.nodeID) ?? [];
  const here = objectsOf(view, VOLUMES).filter((volume) => nodesOf(volume).includes(nodeName));
  const last = here.filter((volume) => !nodesOf(volume).some((name) => otherNodes.has(name)));

  const toCopy = policy === 'block-for-eviction' ? here : policy.startsWith('block-for-eviction') ? last : [];
  const others = toCopy.length > 0 ? storageNodes(view).filter((name) => name !== nodeName) : [];
  const stuck = toCopy.filter(
    (volume) => !others.some((name) => mayShareNode(view, volume) || !nodesOf(volume).includes(name)),
  );
  const hasLast = stuck.some((volume) => last.includes(volume));
  if (stuck.length > 0) return [noSpareNode(stuck, nodeName, policy, hasLast)];
  return last.length > 0 ? lastReplicas(last, nodeName, policy) : [];
}

export function usesLonghorn(view: ClusterView): boolean {
  return objectsOf(view, VOLUMES).length + objectsOf(view, SETTINGS).length > 0;
}

/** The volumes that have a replica on this node, healthy or not. */
export function longhornVolumesOn(view: ClusterView, nodeName: string): string[] {
  return volumesWithReplicaOn(view, nodeName).map(volumeName);
}

/**
 * The volumes whose replica on this node no other node can take, once `leaving` have gone and `arriving` new nodes have
 * joined.
 */
export function immovableReplicas(
  view: ClusterView,
  nodeName: string,
  { leaving, arriving }: { readonly leaving: readonly string[]; readonly arriving: number },
): string[] {
  const takers = storageNodes(view).filter((name) => !leaving.includes(name)).length + arriving;
  const needed = (volume: LonghornVolume): number =>
    mayShareNode(view, volume)
      ? 1
      : objectsOf(view, REPLICAS).filter(({ spec }) => spec.volumeName === volume.metadata.name && !spec.failedAt)
          .length;
  return volumesWithReplicaOn(view, nodeName)
    .filter((volume) => needed(volume) > takers)
    .map(volumeName);
}

function volumesWithReplicaOn(view: ClusterView, nodeName: string): LonghornVolume[] {
  const names = new Set(
    objectsOf(view, REPLICAS).flatMap(({ spec }) => (spec.nodeID === nodeName ? spec.volumeName : [])),
  );
  return objectsOf(view, VOLUMES).filter(({ metadata: { name } }) => names.has(name));
}

/** The nodes that could take a replica. Their disks, tags and zones are not looked at. */
function storageNodes({ nodes, pods }: ClusterView): string[] {
  const managers = pods.filter((pod) => pod.metadata.labels.app === 'longhorn-manager');
  return nodes
    .filter((node) => isReady(node) && !node.spec.unschedulable)
    .map((node) => node.metadata.name)
    .filter((name) => managers.length === 0 || managers.some((pod) => pod.spec.nodeName === name));
}

function mayShareNode(view: ClusterView, { spec }: LonghornVolume): boolean {
  const own = spec?.replicaSoftAntiAffinity;
  return own === 'enabled' || (own !== 'disabled' && settingOf(view, 'replica-soft-anti-affinity') === 'true');
}

function noSpareNode(stuck: readonly LonghornVolume[], nodeName: string, policy: string, hasLast: boolean): Concern {
  const instead = hasLast
    ? 'always-allow and do without the volume while the node is out'
    : 'block-for-eviction-if-contains-last-replica';
  return refusal(
    'longhorn-no-spare-node',
    `With node-drain-policy ${policy}, ${nodeName} drains only when its replica of Longhorn volume ${listed(stuck.map(volumeName))} has been copied, and no node is free to take it.`,
    `Add a storage node, or set node-drain-policy to ${instead}.`,
    'operator-budget',
  );
}

/** Under every policy, the instance manager keeps its budget while any volume is attached to its node. */
function staysAttached(view: ClusterView, { nodeName, evicted }: Drain): Concern[] {
  const claims = new Set(evicted.flatMap(claimsOf));
  const pods = new Set(evicted.map((pod) => pod.metadata.name));
  const kept = objectsOf(view, VOLUMES)
    .filter(({ spec, status }) => spec?.nodeID === nodeName && status.state === 'attached')
    .filter(({ status: { kubernetesStatus: claim } }) => !claims.has(`${claim.namespace}/${claim.pvcName}`))
    // A ReadWriteMany volume is attached where its NFS server runs.
    .filter(({ metadata }) => !pods.has(`share-manager-${metadata.name}`));
  if (kept.length === 0) return [];
  return [
    {
      rule: 'longhorn-stays-attached',
      // Longhorn also attaches volumes by itself for a while, as for a backup.
      severity: 'warning',
      message: `Longhorn volume ${listed(kept.map(volumeName))} is attached to ${nodeName} but not for a pod that the drain evicts, and it blocks the drain until it is detached.`,
      remedy: 'Detach it in Longhorn if it was attached by hand, or stop the pod that keeps it.',
    },
  ];
}

function lastReplicas(last: readonly LonghornVolume[], nodeName: string, policy: string): Concern[] {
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
      message: `${fact}, and node-drain-policy ${policy} blocks the drain indefinitely.`,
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
