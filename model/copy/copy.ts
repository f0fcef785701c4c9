// The copy of a cluster: a versioned file that we write and the lab reads. docs/rehearse.md describes it.
import type { Role } from '../kube/objects.js';
import { Failure } from '../util/errors.js';
import type { CopiedKind } from './allowed.js';

export const COPY_HEADER = { format: 'k3s-rescale-copy', version: 1 } as const;

/** Every control plane is a real etcd and API server on this machine, and every pod is a real object. */
export const LARGEST_COPY = { nodes: 60, pods: 2000, controlPlanes: 5 };

type Words = Readonly<Record<string, string>>;

export interface CopiedServer {
  readonly name: string;
  readonly nodeName: string;
  readonly role: Role;
  readonly pool: string;
  readonly key: string;
  /** Servers with the same number come from the same block of the Terraform configuration. */
  readonly block: number;
  readonly location: string;
  readonly type: string;
  readonly diskGb: number;
  /** It is pending in the copy's own Terraform files. */
  readonly resize?: { readonly to: string; readonly keepDisk: boolean };
}

interface CopiedType {
  readonly name: string;
  readonly architecture: string;
  readonly cores: number;
  readonly memoryGb: number;
  readonly diskGb: number;
}

export interface CopiedNode {
  readonly name: string;
  readonly labels: Words;
  readonly taints: readonly { readonly key: string; readonly value: string; readonly effect: string }[];
  readonly cordoned: boolean;
  readonly ready: boolean;
  readonly pressures: readonly string[];
  readonly hasCloudController: boolean;
  readonly capacity: Words;
  readonly allocatable: Words;
}

export interface CopiedOwner {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly controller?: boolean;
}

export interface CopiedObject {
  readonly kind: CopiedKind;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Words;
    readonly ownerReferences?: readonly CopiedOwner[];
  };
  readonly spec?: object;
  /** In place of the status, which has free text. */
  readonly observed?: {
    readonly state?: 'ready' | 'not-ready' | 'crash-loop' | 'waiting';
    /** How long the pod took to become Ready. */
    readonly startSeconds?: number;
    /** Its operator starts it again only on the same node. */
    readonly staysOnNode?: boolean;
    /** A database's primary instance. */
    readonly primary?: string;
  };
}

export interface ClusterCopy {
  readonly format: typeof COPY_HEADER.format;
  readonly version: typeof COPY_HEADER.version;
  readonly datastore: 'etcd' | 'sqlite';
  readonly serverTypes: readonly CopiedType[];
  readonly servers: readonly CopiedServer[];
  /** The blocks that depend on each other, each on those before it. */
  readonly blockOrder: readonly number[];
  readonly nodes: readonly CopiedNode[];
  /** The custom kinds that have a `scale` subresource, as `GROUP/VERSION KIND`. */
  readonly scalableKinds: readonly string[];
  readonly objects: readonly CopiedObject[];
}

/** Finished pods are not copied, and do not count. */
export function requireCopiable(size: typeof LARGEST_COPY): void {
  const names = { nodes: 'nodes', pods: 'pods', controlPlanes: 'control planes' };
  const excess = (['nodes', 'pods', 'controlPlanes'] as const).find((what) => size[what] > LARGEST_COPY[what]);
  if (excess === undefined) return;
  throw new Failure(
    `This cluster has more than ${LARGEST_COPY[excess]} ${names[excess]}, which is the most that a rehearsal can copy. ` +
      'Nothing was changed. "k3s-rescale plan" checks a cluster of any size.',
  );
}
