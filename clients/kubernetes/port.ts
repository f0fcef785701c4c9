import type { StorageNode } from '../../model/addons/longhorn.js';
import type { UpgradeJob, UpgradePlan } from '../../model/kube/upgrade-plans.js';
import type { DaemonSet } from '../../model/kube/daemon-set.js';
import type { Details } from '../../model/kube/details.js';
import type * as objects from '../../model/kube/objects.js';
import type { OwnerRef, PodOwner } from '../../model/kube/owners.js';
import type { ClusterView } from '../../model/kube/view.js';
import type { Sightings } from '../../model/kubelet/symptoms.js';
import { Unreachable } from '../../model/util/errors.js';

/** Labels or annotations by key. As in a merge patch, null removes the key. */
export type Values = Readonly<Record<string, string | null>>;

export interface MetadataPatch {
  readonly labels?: Values;
  readonly annotations?: Values;
}

/** What we write into Lease kube-system/k3s-rescale. */
export interface LockContent {
  readonly annotations: Readonly<Record<string, string>>;
  readonly spec: objects.Lease['spec'];
}

export interface DrainOptions {
  readonly timeoutMs: number;
  /** Without it, each pod's own grace period. */
  readonly gracePeriodSeconds?: number;
  /** Only pods that match are evicted. */
  readonly podSelector?: string;
  /** Also deletes pods that no controller will recreate. */
  readonly force?: boolean;
  /** Ends the drain, which then throws the signal's reason. */
  readonly signal?: AbortSignal;
  /** Called each time that the API server refuses to evict a pod, which is named as `namespace/name`. */
  readonly onHeld?: (pod: string, reason: string) => void;
}

/** A pod that has a node's kubelet pull an image with a workload's own pull secrets. Its container never starts. */
export interface ImageProbe {
  readonly namespace: string;
  readonly name: string;
  readonly node: objects.KubeNode;
  readonly image: string;
  readonly pullSecrets: readonly string[];
}

/** The arguments of `kubectl auth can-i`. */
export interface Permission {
  readonly verb: string;
  readonly resource: string;
  readonly subresource?: string;
  readonly group?: string;
  readonly namespace?: string;
}

/**
 * The cluster's API. A call that got no answer throws `Unreachable`, and a write may then still have been carried out.
 * A write that takes an object holds only while that object is unchanged, and throws `Conflict` or `NotFound` otherwise.
 */
export interface Kubernetes {
  /** Which cluster this is, from the kubeconfig alone. */
  identity(): Promise<{ readonly context: string; readonly server: string }>;
  /** Returns if the API server, or the one at `route`, says that it is ready. */
  requireReady(route?: string): Promise<void>;
  /** Sends later calls to another control plane's API. `undefined` goes back to the kubeconfig's address. */
  routeThrough(url: string | undefined): void;
  /** Writes another address into the kubeconfig. If the API does not answer there, it returns false and changes nothing. */
  moveAddress(url: string): Promise<boolean>;
  version(): Promise<string>;
  allows(permission: Permission): Promise<boolean>;

  node(name: string): Promise<objects.KubeNode | undefined>;
  nodes(): Promise<objects.KubeNode[]>;
  nodeLease(name: string): Promise<objects.Lease | undefined>;
  /** Oldest first. */
  eventsOf(node: string): Promise<objects.KubeEvent[]>;
  /** These two go through the API server to the node's kubelet. */
  statsSummary(node: string): Promise<objects.StatsSummary>;
  configz(node: string, requestTimeoutMs?: number): Promise<objects.Configz>;
  podsOn(node: string): Promise<objects.Pod[]>;
  attachments(): Promise<objects.Attachment[]>;
  view(): Promise<ClusterView>;
  details(): Promise<Details>;
  ingresses(): Promise<objects.Ingress[]>;
  jobs(): Promise<Details['jobs']>;
  surgedDeployments(): Promise<objects.Workload[]>;
  /** As `earlier`, with only what `pendingSwitchovers` looks at read afresh. */
  switchoverView(earlier: ClusterView): Promise<ClusterView>;
  /** `undefined` if there is no such object, or no such kind any more. */
  podOwner(owner: OwnerRef): Promise<PodOwner | undefined>;
  sightings(): Promise<Sightings>;
  warnings(): Promise<Sightings['events']>;
  daemonSets(): Promise<DaemonSet[]>;
  /** `undefined` where the system-upgrade-controller is not installed. */
  upgradePlans(): Promise<UpgradePlan[] | undefined>;
  /** None if these credentials may not list Jobs. */
  upgradeJobs(): Promise<UpgradeJob[]>;
  /** Longhorn's own object for a node, if there is one. */
  storageNode(name: string): Promise<StorageNode | undefined>;

  readLock(): Promise<objects.Lease | undefined>;
  /** Without `seen` it creates the Lease, and throws `Conflict` if there is one. */
  writeLock(content: LockContent, seen: objects.Lease | undefined): Promise<objects.Lease>;
  /** A Lease that is gone already is no error. */
  deleteLock(seen: objects.Lease): Promise<void>;

  /** The data of one of our ConfigMaps in kube-system, which is empty if there is no such ConfigMap. */
  readRecords(name: string): Promise<Readonly<Record<string, string>>>;
  /** Sets or removes these keys, and leaves the others. */
  writeRecords(name: string, data: Values): Promise<void>;

  patchMetadata(kind: 'node' | 'daemonset.apps', seen: objects.KubeObject, patch: MetadataPatch): Promise<void>;
  patchTaints(seen: objects.KubeNode, taints: readonly objects.Taint[]): Promise<void>;
  /** Sets a Deployment's replicas and labels in one patch. */
  patchReplicas(seen: objects.Workload, replicas: number, labels: Values): Promise<void>;
  patchStorageNode(seen: StorageNode, spec: StorageNode['spec'], annotations: Values): Promise<void>;
  /** `createProbe` succeeds if the pod exists already, and `deleteProbe` if it is gone already. */
  createProbe(probe: ImageProbe): Promise<void>;
  deleteProbe(probe: ImageProbe): Promise<void>;
  /** Only the guard may call this. k3s removes the Node's etcd member some time later. */
  requestMemberRemoval(seen: objects.KubeNode): Promise<void>;
  /** Only the guard may call this. A later Node of the same name is left alone. */
  deleteNode(seen: objects.KubeNode): Promise<void>;
  /** Only the guard may call this. It sets the cordon and the annotations in one patch. */
  patchCordon(seen: objects.KubeNode, cordoned: boolean, annotations: Values): Promise<void>;
  /** Only the guard may call this. It is `kubectl drain`, which also cordons. Throws `DrainTimeout` at the limit. */
  evictPods(node: string, options: DrainOptions): Promise<void>;
}

/** Whether the API server, or the one at `route`, says that it is ready. No answer is `false` too. */
export async function apiIsReady(kubernetes: Pick<Kubernetes, 'requireReady'>, route?: string): Promise<boolean> {
  try {
    await kubernetes.requireReady(route);
    return true;
  } catch (error) {
    if (error instanceof Unreachable) return false;
    throw error;
  }
}
