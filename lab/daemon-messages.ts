// What `labUp` and the daemon that it starts say to each other.
import type { ClusterPrograms } from './kubernetes/lab-cluster.js';
import type { LabSettings } from './settings.js';

/** `image` is the directory of the virtual machines' image, in a lab that has them. */
export type LabPrograms = ClusterPrograms & { kubectl: string; tofu?: string; terraform?: string; image?: string };

export interface DaemonOrder {
  readonly settings: LabSettings;
  readonly programs: LabPrograms;
}

export type DaemonMessage =
  { readonly kind: 'ready' } | { readonly kind: 'progress' | 'failed'; readonly text: string };
