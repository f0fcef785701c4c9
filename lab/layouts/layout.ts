import type { ClusterCopy } from '../copy/file.js';
import type { WorkloadOptions } from '../kubernetes/lab-cluster.js';
import type { Machine } from '../machine.js';
import type { LabSettings } from '../settings.js';

/** One way in which people describe a cluster to Terraform. */
export interface Layout {
  /** Writes the project's files, and returns the directory to run Terraform in. */
  writeProject(settings: LabSettings): Promise<string>;
  /** Edits the project once its servers exist. */
  afterFirstApply?(settings: LabSettings): Promise<void>;
  /** The machine's `POOL/KEY`, if it is a node. */
  readonly nodeOf: (machine: Machine) => string | undefined;
  readonly jumpHost?: boolean;
  /** The kubeconfig's current context, if it is not the one that goes through the load balancer. */
  readonly kubeContext?: string;
  readonly workloads?: WorkloadOptions;
  readonly copy?: ClusterCopy;
  /** For rescale.yaml, in place of the lab's usual ones. */
  readonly timeouts?: Readonly<Record<string, string>>;
}

/** For servers that are named `lab-POOL-KEY`. */
export function nodeFromName({ identity }: Machine): string | undefined {
  return /^lab-(.+)-([^-]+)$/.exec(identity.name)?.slice(1).join('/');
}
