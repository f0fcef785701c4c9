import type { NodeKindName } from './node-kind.js';

export const LAYOUT_NAMES = ['cdktf', 'hcl', 'kube-hetzner'] as const;
export type LayoutName = (typeof LAYOUT_NAMES)[number];

/** What kind of lab to start. */
export interface LabSettings {
  /** The project directory, as an absolute path. */
  readonly directory: string;
  readonly layout: LayoutName;
  /** A Terraform directory to copy, in place of the `hcl` layout's own files. It decides which servers there are. */
  readonly module?: string | undefined;
  /** A file from `rehearse --save`. It decides which servers and workloads there are. */
  readonly from?: string | undefined;
  readonly controlPlanes: number;
  readonly workers: number;
  /** Without it, cax11, as the control planes are. */
  readonly workerType?: string | undefined;
  /** What the workers are. Without it they are simulated, as control planes always are. */
  readonly nodes?: NodeKindName | undefined;
  readonly datastore: 'etcd' | 'sqlite';
  readonly terraform: 'tofu' | 'terraform';
  readonly provider: 'stand-in' | 'real';
  /** The real provider's binary. Without it, `init` downloads the provider as usual. */
  readonly providerBinary?: string | undefined;
  /** The lab ends when the process with this id does. Without it, the lab runs until `lab down`. */
  readonly owner?: number | undefined;
}
