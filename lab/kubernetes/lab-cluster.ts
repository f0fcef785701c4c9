import type { EventEmitter } from 'node:events';
import type { ClusterCopy } from '../copy/file.js';
import type { Faults } from '../faults.js';
import type { K3sRuntime } from '../guest/k3s-runtime.js';
import type { Machine } from '../machine.js';
import type { Pem } from './control-plane/credentials.js';

export const CLUSTER_PROGRAMS = [
  'etcd',
  'etcdctl',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
] as const;

/** Absolute paths, by name. */
export type ClusterPrograms = Readonly<Record<(typeof CLUSTER_PROGRAMS)[number], string>>;

/** The cloud, as a CSI driver uses it. Attaching and detaching return false while the server is locked. */
export interface CloudVolumes {
  createVolume(volume: { name: string; sizeGb: number; location: string; labels: Record<string, string> }): number;
  attachVolume(volumeId: number, serverId: number): boolean;
  detachVolume(volumeId: number): boolean;
}

export interface ClusterOptions {
  /** For certificates, the kubeconfig, logs and `pids.json`. It is made if it is missing. */
  readonly directory: string;
  readonly programs: ClusterPrograms;
  readonly faults: Faults;
  readonly volumes: CloudVolumes;
  /** Whether the workers will run real kubelets and containers. */
  readonly hasRealNodes?: boolean;
  /** Its objects take the place of the lab's own workloads. */
  readonly copy?: ClusterCopy | undefined;
}

/** The loopback ports that lead to a real node's kubelet and web server. */
export interface NodePorts {
  readonly kubelet: number;
  readonly web: number;
}

export interface WorkloadOptions {
  /** Also add kured's DaemonSet and the system-upgrade-controller's plans, as kube-hetzner does. */
  readonly maintenanceActors?: boolean;
}

export interface NodeView {
  readonly name: string;
  /** The id of the machine behind the Node, if there is one. */
  readonly serverId: number | undefined;
  readonly controlPlane: boolean;
  readonly cordoned: boolean;
  /** What the Node says, which stays true for a while after its server has gone off. */
  readonly ready: boolean;
  readonly bootId: string | undefined;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly capacity: { readonly cores: number; readonly memoryKiB: number; readonly storageBytes: number };
}

export interface PodView {
  readonly namespace: string;
  readonly name: string;
  /** False for what a drain leaves or need not wait for: DaemonSet, mirror and finished pods. */
  readonly evictable: boolean;
}

export interface WorkloadView {
  /** Such as `Deployment web/web`. */
  readonly name: string;
  /** Whether it has a pod that is Ready, not terminating, and on a machine that is really running. */
  readonly serves: boolean;
}

export interface AttachmentView {
  readonly volumeId: number;
  readonly node: string;
  readonly attached: boolean;
}

export type ClusterEvent =
  | { readonly type: 'cordon' | 'uncordon' | 'k3s-start' | 'k3s-stop'; readonly node: string }
  /** `pod` is `namespace/name`. A pod that goes gives one of the two events, never both. */
  | {
      readonly type: 'pod-evicted' | 'pod-deleted';
      readonly node: string;
      readonly pod: string;
      readonly workload: string;
    }
  | { readonly type: 'workload-up' | 'workload-down'; readonly workload: string }
  | { readonly type: 'postgres-ready'; readonly instances: number }
  /** `cluster` is `namespace/name`; `from` and `to` are pods. */
  | { readonly type: 'switchover'; readonly cluster: string; readonly from: string; readonly to: string }
  /** The node names of the voters. */
  | { readonly type: 'etcd-members'; readonly members: readonly string[] }
  /** A Node has come or gone, or its readiness has changed. */
  | { readonly type: 'nodes-changed' }
  | { readonly type: 'api-up' | 'api-down' | 'quorum-lost' };

/** The lab's Kubernetes. Its views answer from watch caches, so they keep their last state while the API is down. */
export interface LabCluster {
  /** A path. Its current context goes through a load balancer; `first-control-plane` goes to that server alone. */
  readonly kubeconfig: string;
  readonly events: EventEmitter<{ event: [ClusterEvent] }>;

  runtimeFor(machine: Machine): K3sRuntime;
  /** For a machine that runs a kubelet of its own, and so has no runtime. */
  addRealNode(machine: Machine, ports: NodePorts): void;
  /** How such a kubelet reaches the API. */
  readonly api: { readonly port: number; readonly pem: Pem };
  /** The web ports of the real nodes that have a ready endpoint of the web Service, and are not excluded from load balancers. */
  webTargets(): number[];
  /** The machine was deleted: its Node goes once the API serves, and only that removes its etcd member. */
  removeMachine(machine: Machine): Promise<void>;
  /** Call it once every machine exists. It waits for the API, but not for the last of the pods. */
  deployWorkloads(options?: WorkloadOptions): Promise<void>;
  /** Waits for the API, every machine's Node and the workloads. At the limit it rejects, saying what is missing. */
  whenHealthy(timeoutMs?: number): Promise<void>;

  apiServes(): boolean;
  /** The node names of etcd's voters. */
  etcdMembers(): readonly string[];
  nodes(): NodeView[];
  podsOn(node: string): PodView[];
  /** The long-running workloads that have a pod. */
  workloads(): WorkloadView[];
  volumeAttachments(): AttachmentView[];
  /** The instances of `db/postgres` that are Ready and whose machine is really running. */
  readyPostgresInstances(): number;

  /** Ends the cluster's own processes, and no others. */
  close(): Promise<void>;
}
