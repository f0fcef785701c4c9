import type { Concern } from '../../model/consent/concern.js';
import type { HclEdit } from '../../model/hcl/edit.js';
import type { Cost } from '../../model/hetzner/cost.js';
import type { PriceChange } from '../../model/hetzner/prices.js';
import type { Measurement } from '../../model/guest/growth.js';
import type { FloatingAddress, WorkloadImpact } from '../../model/impact/impact.js';
import type { Observation } from '../../model/impact/witness.js';
import type { Figures } from '../../model/kubelet/allocatable.js';
import type { KubeletPlan } from '../../model/kubelet/outlook.js';
import type { Sizes } from '../../model/stored/marker.js';

/** A server type as Hetzner advertises it, with the disk that the server has or will have. */
export interface Shape {
  readonly type: string;
  readonly cores: number;
  readonly memoryGb: number;
  readonly diskGb: number;
}

export interface PlannedNode {
  readonly node: string;
  readonly serverId: number;
  readonly role: 'control-plane' | 'worker';
  /** `resume` finishes what an earlier run began; `mend` changes no type. A server that is yet to be added has the id 0. */
  readonly work: 'resize' | 'resume' | 'mend' | 'replace' | 'retire' | 'add';
  /** For `replace`: the server that takes over. */
  readonly successor?: string;
  /** Why a node is resumed or repaired. */
  readonly reasons: readonly string[];
  readonly before: Shape;
  readonly after: Shape;
  readonly keepDisk: boolean;
  /** The name of that setting in the node's own configuration. */
  readonly keepDiskSetting?: string;
  /** By Hetzner's list, and without backups. */
  readonly monthlyChange: Cost | undefined;
  /** What the server probably costs, before and after. */
  readonly price?: PriceChange;
  readonly stopsApi: boolean;
  /** The kubeconfig has this server's own address, which gives no answer while the server or its k3s is down. */
  readonly isInKubeconfig?: boolean;
}

/** What a whole pool's servers probably cost per month, with their backups. */
export interface PoolCost {
  readonly pool: string;
  readonly before: Cost | undefined;
  readonly after: Cost | undefined;
  readonly backups: boolean;
}

/** What a run would do, in order, and all that speaks against it. */
export interface RunPlan {
  readonly cluster: { readonly context: string; readonly server: string };
  readonly nodes: readonly PlannedNode[];
  readonly currency: string;
  readonly monthlyChange: Cost | undefined;
  /** The sum of the nodes' likely changes. It is absent if one of them is not known. */
  readonly likelyChange?: Cost | undefined;
  /** The pools in which a type changes. */
  readonly pools?: readonly PoolCost[];
  readonly edit: ConfigEdit | undefined;
  /** With `--write`: the lines of the operator's own files that will have changed by the end. */
  readonly hclEdits?: readonly HclEdit[];
  readonly concerns: readonly Concern[];
  /** Every workload of the cluster, worst first. There are none if no server is to be stopped. */
  readonly workloads?: readonly WorkloadImpact[];
  /** The floating IPs of the servers that are to be stopped. */
  readonly floatingIps?: readonly FloatingAddress[];
  /** With `--max-unavailable`: the nodes that are expected to go out together, in order. */
  readonly waves?: readonly (readonly string[])[];
  /** How long the run is expected to take, if it takes a node out. */
  readonly estimate?: { readonly totalMs: number; readonly nodeMs: number; readonly soakMs: number };
}

export interface ConfigEdit {
  readonly file: string;
  readonly before: string;
  readonly after: string;
}

/** One node's measured outcome. */
export interface NodeResult {
  readonly node: string;
  readonly before: Sizes;
  readonly after: Sizes;
  readonly keepDisk: boolean;
  /** From cordon to uncordon. Undefined if this run did not uncordon the node. */
  readonly outOfServiceMs: number | undefined;
  readonly apiDowntimeMs: number | undefined;
  /** From `finish` and `abort`: the type that the node was to get, if it was taken out for a resize. */
  readonly handedOverFor?: string;
  /** The server came or went. Where one was `replaced`, `after` is of its successor; otherwise both sizes are its own. */
  readonly fate?: 'added' | 'retired' | 'replaced';
  readonly successor?: string;
}

interface StepEvent {
  readonly node: string | undefined;
  readonly step: string;
}

/** Everything that a runbook reports. Runbooks never print. */
export type RunEvent =
  | { readonly type: 'planned'; readonly plan: RunPlan }
  | { readonly type: 'kubelet-planned'; readonly plan: KubeletPlan }
  | {
      readonly type: 'kubelet-node-finished';
      readonly node: string;
      readonly allocatable: { readonly before: Figures; readonly after: Figures };
    }
  | {
      readonly type: 'node-started';
      readonly node: string;
      readonly position: number;
      readonly of: number;
      readonly before?: Sizes;
      /** When an earlier run cordoned it, if that cordon is still there. */
      readonly cordonedSince?: string;
    }
  | { readonly type: 'workloads-observed'; readonly node: string; readonly workloads: readonly Observation[] }
  | { readonly type: 'node-finished'; readonly result: NodeResult }
  | ({ readonly type: 'step-started' } & StepEvent)
  | ({
      readonly type: 'step-waiting';
      readonly problem: string;
      /** False when the question itself failed. */
      readonly answered: boolean;
      readonly limitMs: number;
    } & StepEvent)
  | ({
      readonly type: 'step-done';
      readonly ms: number;
      readonly detail: string | undefined;
      readonly measurements: readonly Measurement[] | undefined;
    } & StepEvent)
  | ({ readonly type: 'step-failed'; readonly ms: number; readonly message: string } & StepEvent)
  | {
      readonly type: 'snapshot';
      readonly node: string;
      readonly name: string;
      readonly file: string;
      readonly bytes: number;
      readonly sha256: string;
    }
  | { readonly type: 'stock-awaited'; readonly types: readonly string[]; readonly until: string }
  | { readonly type: 'notice'; readonly message: string }
  | { readonly type: 'command'; readonly argv: readonly string[] };

export type Emit = (event: RunEvent) => void;
