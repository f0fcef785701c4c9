import type { WorkloadView } from '../kubernetes/lab-cluster.js';
import type { Outcome } from '../traffic/request.js';

/** How a node stood when its server was told to shut down, or lost its power. */
export interface ShutdownState {
  readonly cordoned: boolean;
  /** Whether the Node had the label that takes it out of Service load balancers. */
  readonly excludedFromLoadBalancers: boolean;
  /** Evictable pods, as `namespace/name`. */
  readonly pods: readonly string[];
  /** The pods' cloud volumes. One that Terraform attached stays through a resize, and is not counted. */
  readonly volumes: readonly number[];
}

export type Sighting =
  | { readonly type: 'hetzner-request'; readonly method: string; readonly path: string; readonly status: number }
  | { readonly type: 'server-created' | 'server-deleted' | 'power-on' | 'power-button'; readonly node: string }
  | ({ readonly type: 'power-off'; readonly node: string; readonly how: 'graceful' | 'hard' } & ShutdownState)
  | { readonly type: 'type-change'; readonly node: string; readonly from: string; readonly to: string }
  | { readonly type: 'volume-created' | 'volume-deleted'; readonly volume: number }
  | { readonly type: 'volume-attached' | 'volume-detached'; readonly volume: number; readonly node: string }
  | { readonly type: 'booted' | 'k3s-restart' | 'k3s-crash' | 'k3s-start' | 'k3s-stop'; readonly node: string }
  | { readonly type: 'ssh-command'; readonly node: string; readonly command: string; readonly exitCode: number }
  | { readonly type: 'filesystem-grown'; readonly node: string; readonly mountPoint: string; readonly by: string }
  | { readonly type: 'cordon'; readonly node: string }
  | { readonly type: 'uncordon'; readonly node: string; readonly staleCapacity: boolean }
  | {
      readonly type: 'pod-evicted' | 'pod-deleted';
      readonly node: string;
      readonly pod: string;
      readonly workload: string;
    }
  | { readonly type: 'workload-up' | 'workload-down'; readonly workload: string }
  | { readonly type: 'switchover'; readonly cluster: string; readonly from: string; readonly to: string }
  | { readonly type: 'postgres-ready'; readonly instances: number }
  | ({ readonly type: 'web-request' } & Outcome)
  | { readonly type: 'record-written'; readonly node: string; readonly number: number }
  /** The writer has started, and `lost` of the records that it had reported are not on its volume. */
  | { readonly type: 'records-found'; readonly node: string; readonly count: number; readonly lost: number }
  | { readonly type: 'api-up' | 'api-down' | 'quorum-lost' }
  /** The node names of etcd's voters, whenever they change. */
  | { readonly type: 'etcd-members'; readonly members: readonly string[] }
  /** How many workers are running, Ready and uncordoned, whenever that changes. */
  | { readonly type: 'serving-workers'; readonly count: number }
  /** The nodes that are off, still booting or cordoned, whenever that changes. */
  | { readonly type: 'nodes-out'; readonly nodes: readonly string[] };

/** `at` is an ISO time, and `ms` counts from the start of the ledger. */
export type LedgerEvent = Sighting & { readonly at: string; readonly ms: number };

/** What ran when the ledger was started. */
export interface Census {
  readonly workloads: readonly WorkloadView[];
  readonly evictablePodsByNode: Readonly<Record<string, number>>;
}

/** The state of the lab at one moment. */
export interface Scene {
  readonly serversOff: readonly string[];
  readonly nodesCordoned: readonly string[];
  readonly nodesOut: readonly string[];
  readonly nodes: readonly string[];
  readonly etcdMembers: readonly string[];
  readonly servingWorkers: number;
  readonly readyPostgres: number;
  readonly apiServes: boolean;
}
