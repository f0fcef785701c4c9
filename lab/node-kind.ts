import { FAULT_NAMES, type FaultName } from './faults.js';
import type { Guest } from './guest/guest-types.js';
import type { Machine } from './machine.js';

export const NODE_KINDS = ['simulated', 'vm'] as const;
export type NodeKindName = (typeof NODE_KINDS)[number];

/** A way to put an operating system on a machine, and to join that to the cluster. */
export interface NodeKind {
  readonly name: NodeKindName;
  start(machine: Machine, directory: string, sshPort: number): Promise<Guest>;
}

/** A real guest has a disk, a kubelet and an sshd that the lab cannot reach into. Cause these by hand there. */
const ONLY_SIMULATED: readonly FaultName[] = [
  'disk-not-grown',
  'filesystem-stuck',
  'disk-full',
  'kubelet-crash',
  'ssh-drops',
  'stale-capacity',
  'oom-kill',
];

/** The faults that each kind of node supports. */
export const FAULTS_OF: Readonly<Record<NodeKindName, readonly FaultName[]>> = {
  simulated: FAULT_NAMES,
  vm: FAULT_NAMES.filter((name) => !ONLY_SIMULATED.includes(name)),
};
