// What `labUp` and the daemon that it starts say to each other.
import type { ClusterPrograms } from './kubernetes/lab-cluster.js';
import type { LabSettings } from './settings.js';

export type LabPrograms = ClusterPrograms & { kubectl: string; tofu?: string; terraform?: string };

export interface DaemonOrder {
  readonly settings: LabSettings;
  readonly programs: LabPrograms;
}

export type DaemonMessage =
  { readonly kind: 'ready' } | { readonly kind: 'progress' | 'failed'; readonly text: string };
